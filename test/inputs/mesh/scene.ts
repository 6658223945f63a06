// A mesh of real processes, each under a cap on its heap, and a namespace in it that holds something of every kind.
import { createHash, randomUUID } from "node:crypto";
import { newToken, serviceKeyOf, toPayload } from "@agent-reach/protocol";
import { connect, PermanentError } from "agent-reach";
import { cliPath, startServices } from "../../../scripts/reach-processes.mjs";
import { cleanUpLater } from "../../support/clean-up.ts";
import { clusterEnv, pgliteFlags, startProcess } from "../../support/processes.ts";
import { isHunt } from "../chance.ts";
import { dial, methodNamed } from "./wire.ts";

export const heapCap = "--max-old-space-size=160";
/** Only in a hunt do the processes live long enough to repay the optimising of their code. */
const nodeFlags = isHunt ? [heapCap] : [heapCap, "--no-opt"];
export const adminToken = "the-admin-token-of-this-test";
export const isEmbedded = process.env.REACH_TEST_DRIVERS !== "cluster";
const env = { REACH_ADMIN_TOKEN: adminToken, REACH_LOG_LEVEL: "warn" };

async function startProcesses() {
  if (isEmbedded) {
    const args = [...nodeFlags, ...pgliteFlags, cliPath, "dev", "--ephemeral", "--port", "0", "--http-port", "0"];
    const dev = await startProcess(process.execPath, args, { env });
    return { members: [dev], settings: dev.settings };
  }
  const options = { env: { ...clusterEnv(), ...env }, routerPorts: [0], gateway: true, nodeFlags: () => nodeFlags };
  const services = await startServices(options);
  cleanUpLater(() => Promise.all(services.members.map((member) => member.stop("SIGKILL"))));
  return services;
}

export const sha256 = (data) => createHash("sha256").update(data).digest();
const configuration =
  "kind: Limit\nname: shared\nrequests: 100000/s\n---\nkind: Policy\ncapability: echo\nlimits: [shared]\nredact: [a.b]\n";

export async function startScene() {
  const { members, settings } = await startProcesses();
  const namespace = "wrong";
  const admin = { namespace, identity: "admin", token: adminToken };
  const open = dial(settings.REACH_URL);
  /** For a request that must succeed. */
  async function ask(name: string, request, sender = admin) {
    const { call, first, ended } = open(methodNamed(name), sender);
    call.end(request);
    return (await first()) ?? Promise.reject((await ended).error);
  }
  const mesh = await connect({ url: settings.REACH_URL, ...admin });
  cleanUpLater(() => mesh.close({ timeoutMs: 0 }));

  const input = { type: "object", properties: { text: { type: "string" } } };
  const echo = { description: "Says it again", input, handler: (given) => given };
  const fail = () => Promise.reject(new PermanentError("it always fails"));
  await mesh.serve({ name: "worker", version: "1.0.0", tags: ["text"], capabilities: { echo, fail } });
  await mesh.config.apply([{ name: "first.yaml", text: configuration }]);
  const submit = async (capability: string, json: string, rest = {}, sender = admin) => {
    const tasks = [{ id: randomUUID(), capability, input: toPayload(json), ...rest }];
    const [{ taskId, error }] = (await ask("Submit", { tasks }, sender)).results;
    return error ? Promise.reject(new Error(error.message)) : taskId;
  };
  const ended = async (capability: string, rest = {}) => {
    const id = await submit(capability, '{"text":"hi"}', { labels: { order: "1" }, ...rest });
    await ask("WaitTask", { id });
    return id;
  };

  /** A bare instance, which holds one attempt. */
  async function attach(name = "bare") {
    const stream = open(methodNamed("Attach"), admin, Number.POSITIVE_INFINITY);
    stream.call.on("data", ({ heartbeat }) => heartbeat && stream.call.writable && stream.call.write({ heartbeat }));
    const id = randomUUID();
    stream.call.write({ hello: {}, instance: { id, card: { name, capabilities: [{ name: "hold" }] } } });
    await stream.first();
    await submit("hold", "null", { selector: { instance: id }, project: "launch" });
    const { taskId, fence } = await stream.first(({ assignments }) => assignments[0]);
    return { ...stream, id, attempt: { taskId, fence } };
  }
  const holder = await attach("holder");
  holder.call.write({ accepts: [holder.attempt.fence] });
  cleanUpLater(() => holder.call.cancel());

  const { context } = mesh;
  const goal = await context.write({ type: "task_goal", content: "find the parcel", project: "launch" });
  const entry = await context.write({ type: "note", content: "the parcel", parents: [goal.id], project: "launch" });
  for (const project of ["launch", "old"]) await mesh.board(project).set("plan", 1);
  const rights = { call: ["echo"], serve: ["hold"], read: ["context:launch", "tasks:echo"], write: ["context"] };
  const limited = await mesh.tokens.create("limited", { ...rights, admin: ["tasks:echo"], answer: ["echo"] });

  const make = {
    failedTask: () => ended("fail", { batch: { batch: "nightly", key: randomUUID() } }),
    waitingTask: () => submit("echo", "{}", { delayMs: 3_600_000n }),
    question: () => submit("reach.ask", '{"question":"Which?","schema":{"type":"object"}}'),
    entry: async () => (await context.write({ type: "note", content: randomUUID() })).id,
    token: async () => (await mesh.tokens.create("spare", rights)).id,
    newToken: () => ({ id: newToken().id, sha256: sha256(randomUUID()) }),
    async goneCapability(name = randomUUID()) {
      await (await mesh.serve({ name: "gone", capabilities: { [name]: () => null } })).close();
      return name;
    },
    async upload() {
      const data = Buffer.from(randomUUID());
      const blobId = sha256(data).toString("hex");
      const { uploadId } = await ask("StartUpload", { blob: { id: blobId, size: data.length } });
      await ask("WriteChunk", { uploadId, data });
      return { uploadId, blobId, data };
    },
  };
  const upload = await make.upload();
  await ask("FinishUpload", upload);
  const blob = { id: upload.blobId, size: upload.data.length };
  const task = await ended("echo", { batch: { batch: "nightly", key: "first" }, contextId: entry.id });
  const callback = await submit("reach.callback", "{}", { parent: holder.attempt, key: "callback" });
  const real = {
    task,
    trace: (await ask("GetTask", { id: task })).task.traceId,
    failed: await make.failedTask(),
    question: await make.question(),
    entry: entry.id,
    goal: goal.id,
    blob: blob.id,
    token: await make.token(),
    callback,
  };
  await Promise.all([make.failedTask(), make.question()]);

  return {
    ...{ members, settings, mesh, open, ask, attach, make, real, blob, configuration, admin },
    handler: { ...admin, attempt: holder.attempt },
    limited: { ...admin, token: limited.token },
    router: { ...admin, token: serviceKeyOf(adminToken, "router") },
    names: [...Object.values(real), "echo", "fail", "worker", "launch", "nightly", "plan", "reach.ask", "reach.sleep"],
    /** What the processes have logged as their own trouble since this was last asked. */
    troubles: troublesOf(members),
  };
}
export type Scene = Awaited<ReturnType<typeof startScene>>;

function troublesOf(members) {
  const seen = new Set<string>();
  return () => {
    const lines = members.flatMap((member) => member.stderr().split("\n").slice(0, -1));
    const troubles = lines.filter(
      (line) => /"level":"(error|fatal)"|"err":|FATAL|^\s+at /.test(line) && !seen.has(line),
    );
    for (const line of troubles) seen.add(line);
    return troubles.map((line) => line.slice(0, 700));
  };
}
