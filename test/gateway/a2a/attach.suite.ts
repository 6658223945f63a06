import { connect } from "agent-reach";
import { test } from "vitest";
import { attach, findRemote } from "../../../packages/a2a/src/attach/index.ts";
import { startChild } from "../../../scripts/child.mjs";
import { cliPath } from "../../../scripts/reach-processes.mjs";
import type { Scene } from "../scene.ts";
import { clientOf, gate, linesOf, message } from "./client.ts";
import { listen, startOutsideAgent } from "./outside-agent.ts";

const never = new Promise(() => {});

function asksWhen({ taskId, parts }, { begin, add, status }) {
  begin();
  if (parts[0].text === "plan") {
    add([{ text: "Lisbon, " }]);
    return status("INPUT_REQUIRED", "When?");
  }
  if (parts[0].text === "soon") return status("INPUT_REQUIRED", "Which month?");
  add([{ text: parts[0].text }]);
  status("COMPLETED", taskId);
}

export function attachSuite(scene: Scene) {
  /** Under a token that may only serve. `start` runs one more instance. */
  async function attached(context, url: string, headers = {}) {
    const space = await scene.namespace(context);
    const { token } = await space.admin.tokens.create("travel", { serve: ["travel.*"] });
    const troubles: string[] = [];
    async function start() {
      const mesh = await connect({ url: scene.mesh.urls[0], token });
      const remote = await findRemote({ url: new URL(url), origins: [], headers });
      const { card, close } = await attach(mesh, remote, {
        name: "travel",
        prefix: "travel.",
        onTrouble: (text) => troubles.push(text),
      });
      const agent = await mesh.serve({ ...card, drainOnSigterm: false });
      const stop = () =>
        agent
          .close({ timeoutMs: 0 })
          .then(close)
          .then(() => mesh.close());
      context.onTestFinished(stop);
      return stop;
    }
    const { admin } = space;
    const question = async (text: string) => {
      await context.expect.poll(async () => (await admin.questions()).questions[0]?.text).toContain(text);
      return (await admin.questions()).questions[0].id;
    };
    const parked = (handle) =>
      context.expect.poll(async () => (await handle.get()).attempts.at(-1)?.outcome).toBe("parked");
    return { ...space, troubles, start, stop: await start(), question, parked };
  }

  test.for([
    ["streams", {}],
    ["is polled", { streaming: false }],
    ["speaks 0.3", { legacy: true }],
  ])("one that %s gives its words as deltas and its status as progress", async ([, options], context) => {
    const { expect } = context;
    const finish = gate();
    const work = async (_, { begin, status, add }) => {
      begin();
      add([{ text: "Day " }]);
      status("WORKING", "Looking");
      await finish.opened;
      add([{ text: "one" }]);
      add([{ data: { days: 1 } }, { raw: btoa("map"), filename: "m.txt" }, { url: "https://maps.example/1" }], "b");
      status("COMPLETED");
    };
    const outside = await startOutsideAgent(context, work, options);
    const { admin } = await attached(context, outside.url);
    const offered = { name: "travel.plan", version: "2.1.0", description: "Plans a trip", examples: ["Lisbon in May"] };
    expect(await admin.capabilities()).toMatchObject([offered]);

    const input = { text: "go", data: { days: 1 }, files: [new File(["x"], "x.txt")], contextId: "trip" };
    const seen = { delta: [], progress: [], state: [] };
    for await (const { type, data } of admin.stream("travel.plan", input)) {
      seen[type].push(data);
      if (type === "progress") finish.open();
    }
    expect([seen.delta, seen.progress]).toEqual([["Day ", "one"], ["Looking"]]);
    const { output } = seen.state.at(-1);
    const files = [{ name: "m.txt" }, { url: "https://maps.example/1" }];
    expect(output).toMatchObject({ text: "Day one", data: [{ days: 1 }], files, contextId: "trip" });
    expect(await output.files[0].text()).toBe("map");
    const parts = [{ text: "go" }, { data: { days: 1 } }, { raw: btoa("x"), filename: "x.txt" }];
    expect(outside.messages).toMatchObject([{ parts, metadata: { skillId: "plan" } }]);
    expect(outside.canceled).toEqual([]);
  });

  test.for([true, false])(
    "its questions outlast parking and a new process (streaming: %s)",
    async (streaming, context) => {
      const outside = await startOutsideAgent(context, asksWhen, { streaming });
      const { admin, start, stop, question, parked } = await attached(context, outside.url);
      const handle = await admin.submit("travel.plan", { text: "plan" });
      await admin.answer(await question("When?"), "soon");
      const second = await question("Which month?");
      await parked(handle);
      await stop();
      await start();
      await admin.answer(second, "in May");
      context.expect((await handle.result()).text).toBe("Lisbon, in May");
      context.expect(outside.messages.map(({ parts }) => parts[0].text)).toEqual(["plan", "soon", "in May"]);
    },
  );

  test("a broken stream, an outage and a lost instance send nothing again", async (context) => {
    const { expect } = context;
    const finish = gate();
    const outside = await startOutsideAgent(context, async (_, { begin, add, status }) => {
      begin();
      add([{ text: "a" }]);
      await finish.opened;
      add([{ text: "b" }]);
      status("COMPLETED");
    });
    const { admin, start, stop, troubles } = await attached(context, outside.url);
    const handle = await admin.submit("travel.plan", { text: "go" });
    const deltas = [];
    for await (const { type, data, attempt } of handle.watch()) {
      if (type !== "delta") continue;
      if (deltas.push(`${attempt}${data}`) > 1) finish.open();
      else {
        outside.intercept = (_, response) => response.writeHead(503).end();
        outside.breakConnections();
        await expect.poll(() => troubles).toEqual([expect.stringMatching(/goes on waiting.*503/)]);
        await stop();
        outside.intercept = () => false;
        await start();
      }
    }
    expect([deltas, (await handle.result()).text, outside.messages.length]).toEqual([["1a", "2a", "2b"], "ab", 1]);
    expect(outside.canceled).toEqual([]);
  });

  test("a task that ends without it cancels it, also when parked under a new process", async (context) => {
    const { expect } = context;
    const outside = await startOutsideAgent(context, async (received, tools) => {
      if (received.parts[0].text === "plan") return asksWhen(received, tools);
      tools.begin();
      tools.status(received.parts[0].text === "work" ? "WORKING" : "AUTH_REQUIRED", "Busy");
      await never;
    });
    const { admin, start, stop, parked } = await attached(context, outside.url);
    const running = await admin.submit("travel.plan", { text: "work" });
    for await (const { type } of running.watch()) if (type === "progress") await running.cancel();
    await expect.poll(() => outside.canceled.length).toBe(1);

    await expect(admin.call("travel.plan", { text: "log in" })).rejects.toMatchObject({ code: "AUTH_REQUIRED" });
    await expect.poll(() => outside.canceled.length).toBe(2);

    const asking = await admin.submit("travel.plan", { text: "plan" });
    await parked(asking);
    await stop();
    await start();
    await asking.cancel();
    await expect.poll(() => outside.canceled).toEqual(outside.messages.map(({ taskId }) => taskId));
    expect(outside.messages).toHaveLength(3);
  });

  test("its failure is final, without the credentials, and a retry sends a new message", async (context) => {
    const { expect } = context;
    const outside = await startOutsideAgent(context, (_, { begin, status, reply }) => {
      if (outside.messages.length > 1) return reply("better");
      begin();
      status("FAILED", "s3cret-key is over its quota");
    });
    const { admin } = await attached(context, outside.url, { authorization: "Bearer s3cret-key" });
    const handle = await admin.submit("travel.plan", { text: "go" });
    const failure = { code: "FAILED", retryable: false, message: "the agent failed: [secret] is over its quota" };
    await expect(handle.result()).rejects.toMatchObject(failure);
    expect((await (await admin.retry(handle.id)).result()).text).toBe("better");
    expect(new Set(outside.messages.map(({ messageId }) => messageId)).size).toBe(2);
  });

  test("refusals are final, a 429 waits, a lost reply keeps its id, and a refused answer is asked for again", async (context) => {
    const { expect } = context;
    const outside = await startOutsideAgent(context, asksWhen);
    const { admin, question } = await attached(context, outside.url);
    const script = [];
    const [ids, keys] = [[], []];
    outside.intercept = (_, response, call) => {
      ids.push(call.params.message?.messageId);
      keys.push(response.req.headers["idempotency-key"]);
      return script.shift()?.(response, call.id);
    };
    const refuse = (code) => (response, id) =>
      response.end(JSON.stringify({ jsonrpc: "2.0", id, error: { code, message: "no" } }));
    script.push((response) => response.writeHead(401).end(), refuse(-32005));
    for (const code of ["UNAUTHENTICATED", "CONTENT_TYPE_NOT_SUPPORTED"]) {
      await expect(admin.call("travel.plan", { text: "go" })).rejects.toMatchObject({ code, retryable: false });
    }
    script.push((response) => response.writeHead(401).end());
    await expect(admin.call("travel.plan", { text: "go" })).rejects.toThrow(/--bearer-env/);
    await expect(admin.call("travel.plan", {})).rejects.toThrow(/nothing to send/);

    script.push(
      (response) => response.writeHead(429).end(),
      (response) => response.destroy(),
    );
    const handle = await admin.submit("travel.plan", { text: "plan" }, { maxAttempts: 2 });
    const first = await question("When?");
    expect(ids.slice(3)).toEqual(Array(3).fill(outside.messages[0].messageId));
    expect(keys.slice(3)).toEqual(Array(3).fill(expect.stringMatching(/^[\w-]{43}$/)));
    expect(new Set(keys.slice(3)).size).toBe(1);
    script.push(refuse(-32602));
    await admin.answer(first, "never");
    await admin.answer(await question("refused the answer: no"), "today");
    expect((await handle.result()).text).toBe("Lisbon, today");
  });

  test("no request goes to an origin that was not named, and no reply is read without end", async (context) => {
    const { expect } = context;
    let visits = 0;
    const elsewhere = await listen(context, (_, response) => response.end(`${++visits}`));
    const supportedInterfaces = [{ url: elsewhere.url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
    const pointing = await startOutsideAgent(context, asksWhen, { card: { supportedInterfaces } });
    const options = { url: new URL(pointing.url), origins: [], headers: {} };
    await expect(findRemote(options)).rejects.toThrow(`add --allow-origin ${elsewhere.url}`);
    expect((await findRemote({ ...options, origins: [elsewhere.url] })).card.name).toBe("Travel Planner");

    const outside = await startOutsideAgent(context, asksWhen);
    const { admin } = await attached(context, outside.url);
    outside.intercept = (_, response) => response.writeHead(307, { location: elsewhere.url }).end();
    await expect(admin.call("travel.plan", { text: "go" })).rejects.toMatchObject({ code: "FORBIDDEN_ORIGIN" });
    expect(visits).toBe(0);

    const megabyte = Buffer.alloc(1 << 20, " ");
    outside.intercept = (_, response) => response.on("drain", () => response.write(megabyte)).write(megabyte) || true;
    await expect(admin.call("travel.plan", { text: "go" })).rejects.toMatchObject({ code: "TOO_LARGE" });
  });

  test("the command attaches a capability of another mesh, and an A2A client converses through both", async (context) => {
    const { expect } = context;
    const [far, near] = await Promise.all([scene.namespace(context), scene.namespace(context)]);
    const greet = async ({ text }, task) => {
      const { value } = await task.ask("Name?");
      task.emit(`${text}, `);
      task.emit(value);
      return `${text}, ${value}`;
    };
    await far.admin.serve({ name: "greeter", capabilities: { greet } });
    const { issued } = await far.as("partner", { call: ["greet"], answer: ["greet"] });
    const env = {
      REACH_URL: scene.mesh.urls[0],
      REACH_TOKEN: scene.adminToken,
      REACH_NAMESPACE: near.name,
      FAR: issued.token,
    };
    const args = ["attach", "a2a", `${scene.url}/a2a/greet`, "--name", "far", "--bearer-env", "FAR", "--json"];
    const child = startChild(process.execPath, [cliPath, ...args], { env });
    context.onTestFinished(async () => void (await child.stop("SIGKILL")));
    await child.waitFor(/"capabilities":\["far.greet"\]/);

    const client = await clientOf(await near.as("user", { call: ["*"], answer: ["*"] }), scene.url, "far.greet");
    const { id: taskId } = await client.send("Hello");
    const lines = await linesOf(client.stream(message("Ada", { taskId })));
    expect(lines.filter((line) => /^[=+]/.test(line))).toEqual([
      "=Hello, ",
      "+Ada",
      expect.stringMatching(/^\+\{"text":"Hello, Ada"/),
    ]);
    expect(await child.stop("SIGTERM")).toMatchObject({ code: 0 });
    expect(child.output()).not.toContain(issued.token);
  });
}
