// A mesh with a gateway, in which a few tasks of each kind lie behind very many that are all alike.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "agent-reach";
import { startServices } from "../../scripts/reach-processes.mjs";
import { echo } from "../contenders.mjs";
import { untilArchived } from "../history.mjs";
import { copyArchived, copyQueued } from "./copies.mjs";

/** Of each rare kind: more than a page. */
const few = 60;
export const running = 20;
export const traceSizes = [1_000, 10_000];

const times = (length, make) => Promise.all(Array.from({ length }, make));

export async function startMesh(servers, name, size, atEnd, { nodeFlag }) {
  const admin = randomBytes(32).toString("hex");
  const env = { ...servers.settings, REACH_MESH_NAME: name, REACH_ADMIN_TOKEN: admin };
  const nodeFlags = (service) => nodeFlag.map((flag) => flag.replaceAll("{name}", `${name}-${service}`));
  const services = await startServices({ env, nodeFlags, routerPorts: [0], gateway: true });
  atEnd(services.stop);
  async function client(token) {
    const mesh = await connect({ url: services.settings.REACH_URL, token });
    atEnd(() => mesh.close());
    return mesh;
  }
  const operator = await client(admin);
  const tokenOf = async (identity, rights) => (await operator.tokens.create(identity, rights)).token;
  const serve = async (agent, capabilities) => {
    const host = await client(await tokenOf(agent, { serve: ["bench.*"], call: ["bench.*"] }));
    return host.serve({ name: agent, concurrency: 256, capabilities });
  };
  const [rare, busy] = await Promise.all(
    ["rare-caller", "busy-caller"].map(async (identity) => client(await tokenOf(identity, { call: ["bench.*"] }))),
  );

  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await serve("rare", { "bench.rare": () => null });
  await serve("busy", {
    [echo]: ({ fails }) => (fails ? Promise.reject(new Error("the model is down")) : null),
    "bench.slow": () => released,
    "bench.leaf": () => null,
    "bench.branch": (tasks, task) => times(tasks - 1, (_, n) => task.call("bench.leaf", n)),
    "bench.root": (tasks, task) =>
      times(tasks / 100, (_, n) => task.call("bench.branch", n === 0 ? 99 : 100, { key: `part-${n}` })),
  });
  atEnd(() => release(null));
  await (await serve("gone", { "bench.backlog": () => null })).close();

  await times(few, () => rare.call("bench.rare", null, { labels: { order: "123" } }));
  await times(few, () => busy.call(echo, { fails: true }, { maxAttempts: 1 }).catch(() => {}));
  await times(running, () => busy.submit("bench.slow", null, { timeoutMs: 86_400_000 }));
  await times(few, () => busy.submit("bench.slow", null, { delayMs: 86_400_000 }));
  const traces = {};
  for (const tasks of traceSizes) {
    const root = await busy.submit("bench.root", tasks);
    await root.result();
    traces[tasks] = (await root.get()).traceId;
  }

  const input = { text: "x".repeat(256) };
  const succeeded = await busy.submit(echo, input);
  await untilArchived(env.REACH_POSTGRES_URL, name, few + 1);
  const queued = await busy.submit("bench.backlog", input);
  const archivedAt = await copyArchived(env, await succeeded.get(), size, Date.now());
  const queuedAt = await copyQueued(env, await queued.get(), size, archivedAt.last + 1);
  await sleep(Math.max(0, queuedAt.last - Date.now()));

  const pageAt = ({ first, last }) => `${Math.round((first + last) / 2)}.0`;
  return {
    size,
    services,
    url: services.settings.REACH_GATEWAY_URL,
    tokens: { admin, limited: await tokenOf("viewer", { read: ["tasks:bench.rare"] }) },
    traces,
    queuedId: queuedAt.lastId,
    pages: { history: pageAt(archivedAt), backlog: pageAt(queuedAt) },
  };
}
