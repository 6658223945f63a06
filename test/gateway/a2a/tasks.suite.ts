import { once } from "node:events";
import { PermanentError } from "agent-reach";
import { test } from "vitest";
import { z } from "zod";
import type { Scene } from "../scene.ts";
import { clientOf, gate, linesOf, message, outputOf, saidBy, stateOf } from "./client.ts";

export function tasksSuite(scene: Scene) {
  async function serving(context, work, binding?) {
    const space = await scene.namespace(context);
    const agent = await space.admin.serve({ name: "worker", capabilities: { work } });
    const shop = await space.as("shop", { call: ["*"] });
    return { ...space, agent, shop, client: await clientOf(shop, scene.url, "work", binding) };
  }

  test("text calls an agent with a schema, whose handler is given the ids and the caller", async (context) => {
    const { client, admin } = await serving(context, {
      input: z.object({ city: z.string(), days: z.number().default(1) }),
      handler: (input, { labels, caller, session }) => ({ input, labels, caller, session }),
    });
    const task = await client.send(message("Lisbon", { messageId: "m/1", contextId: "旅" }));
    context.expect(task).toMatchObject({ contextId: "旅", status: { state: "TASK_STATE_COMPLETED" } });
    context.expect(task.artifacts[0].parts[0].data).toEqual({
      input: { city: "Lisbon", days: 1 },
      labels: { "a2a.messageId": "m/1", "a2a.contextId": "旅" },
      caller: "shop",
      session: "旅",
    });
    context.expect(await client.get(task.id)).toEqual(task);
    context.expect((await admin.task(task.id).get()).state).toBe("succeeded");
    const plain = await client.send([{ data: { city: "Porto", days: 2 } }], { acceptedOutputModes: ["text/plain"] });
    const { input, session } = JSON.parse(plain.artifacts[0].parts[0].text);
    context.expect([input, session]).toEqual([{ city: "Porto", days: 2 }, plain.contextId]);
  });

  test("files travel both ways", async (context) => {
    const { client } = await serving(context, {
      input: z.object({ page: z.file(), suffix: z.string() }),
      async handler({ page, suffix }) {
        return { copy: new File([await page.text(), suffix], `copy of ${page.name}`, { type: page.type }) };
      },
    });
    const page = { raw: btoa("one"), filename: "a.txt", mediaType: "text/plain" };
    context
      .expect((await client.send([page, { text: " two" }])).artifacts[0].parts)
      .toMatchObject([
        { data: { copy: null } },
        { raw: btoa("one two"), filename: "copy of a.txt", mediaType: "text/plain", metadata: { pointer: "/copy" } },
      ]);
  });

  test("a handler may reply with a message", async (context) => {
    const { client } = await serving(context, () => ({ a2a: { message: { parts: [{ text: "hello" }] } } }));
    const reply = await client.send("hi");
    context.expect(reply).toMatchObject({ role: "ROLE_AGENT", parts: [{ text: "hello" }] });
    context.expect(saidBy(await client.get(reply.taskId))).toBe("hello");
  });

  test("a message that is sent twice runs once, on any replica, and is its sender's own", async (context) => {
    const { expect } = context;
    let runs = 0;
    const { client, shop, as } = await serving(context, () => `run ${++runs}`);
    const other = await clientOf(shop, (await scene.replica(context)).url, "work");
    const sent = message("go");
    const [first, second] = await Promise.all([client.send(sent), other.send(sent)]);
    expect(second).toEqual(first);
    expect(await client.send(sent)).toEqual(first);
    expect(await linesOf(client.stream(sent))).toEqual(["task COMPLETED"]);
    expect(runs).toBe(1);
    expect(outputOf(await client.send({ ...sent, parts: [{ text: "other words" }] }))).toBe("run 2");
    const rival = await clientOf(await as("rival", { call: ["*"] }), scene.url, "work");
    expect(outputOf(await rival.send(sent))).toBe("run 3");

    // Each Python process writes a data part's members in an order of its own.
    const order = message([{ data: { item: "tea", to: { city: "Oslo", zip: 1 } }, metadata: { try: 1 } }]);
    const rewritten = [{ data: { to: { zip: 1, city: "Oslo" }, item: "tea" }, metadata: { try: 2 } }];
    expect(outputOf(await client.send(order))).toBe("run 4");
    expect(outputOf(await client.send({ ...order, parts: rewritten }))).toBe("run 4");
    expect(outputOf(await client.send({ ...order, parts: [{ data: { item: "rum" } }] }))).toBe("run 5");
  });

  test.for(["JSONRPC", "HTTP+JSON"])("a stream over %s has progress, then each word once", async (binding, context) => {
    const work = (_, task) => {
      task.progress({ done: 1 });
      for (const word of ["Good ", "day"]) task.emit(word);
      return { text: "Good day" };
    };
    const { client } = await serving(context, work, binding);
    context
      .expect(await linesOf(client.stream("go")))
      .toEqual(["task SUBMITTED", "WORKING", 'WORKING {"done":1}', "=Good ", "+day", "+.", "COMPLETED"]);
  });

  test("a new attempt replaces the chunks, and so does an output that differs", async (context) => {
    const { client } = await serving(context, (_, task) => {
      task.emit(`draft ${task.attempt}`);
      if (task.attempt === 1) throw new Error("once");
      return "final";
    });
    const lines = await linesOf(client.stream("go"));
    context.expect(lines.slice(2)).toEqual(["=draft 1", "=draft 2", "=final.", "COMPLETED"]);
  });

  test("a task outlives its client and its gateway, and another replica follows it", async (context) => {
    const { expect } = context;
    const finish = gate();
    const { client, shop } = await serving(context, async (_, task) => {
      task.emit("a");
      await finish.opened;
      task.emit("b");
      return "ab";
    });
    const replica = await scene.replica(context);
    const first = await clientOf(shop, replica.url, "work");
    const sent = message("go");
    const leaving = first.stream(sent);
    const { id } = (await leaving.next()).value.task;
    await linesOf(leaving, "=a");
    await leaving.return();

    const staying = first.stream(sent);
    await linesOf(staying, "=a");
    const cut = expect(linesOf(staying)).rejects.toThrow(/send the request again/);
    await Promise.all([replica.stop(), cut]);

    const events = client.subscribe(id);
    expect((await linesOf(events, "=a")).at(-1)).toBe("=a");
    finish.open();
    expect(await linesOf(events)).toEqual(["+b", "+.", "COMPLETED"]);
    await expect(linesOf(client.subscribe(id))).rejects.toMatchObject({ name: "UnsupportedOperationError" });
  });

  test.for(["JSONRPC", "HTTP+JSON"])(
    "a cancel over %s stops the handler, and can be repeated",
    async (binding, context) => {
      const { expect } = context;
      const [started, stopped] = [gate(), gate()];
      const work = async ({ text }, { signal }) => {
        if (text === "quick") return;
        started.open();
        await once(signal, "abort").then(stopped.open);
      };
      const { client } = await serving(context, work, binding);
      const { id } = await client.send("slow", { returnImmediately: true });
      await started.opened;
      expect([stateOf(await client.cancel(id)), stateOf(await client.cancel(id))]).toEqual(["CANCELED", "CANCELED"]);
      await stopped.opened;
      await expect(client.cancel((await client.send("quick")).id)).rejects.toMatchObject({
        name: "TaskNotCancelableError",
      });
    },
  );

  test("a failure gives its reason, and no stack", async (context) => {
    const { expect } = context;
    const { client, agent, admin } = await serving(context, ({ text }) => {
      throw text === "own"
        ? new PermanentError("no stock", { code: "STOCK", details: { left: 0 } })
        : new Error("oops");
    });
    const own = await client.send("own");
    expect([stateOf(own), saidBy(own)]).toEqual(["FAILED", "no stock"]);
    const facts = { reason: "HANDLER_FAILED", retryable: false, code: "STOCK", details: { left: 0 } };
    expect(own.status.message.metadata).toEqual(facts);
    expect(JSON.stringify(await client.send("other"))).not.toContain("tasks.suite");

    await agent.close();
    expect((await client.send("nobody")).status.message.metadata.reason).toBe("NO_AGENT");

    await admin.config.apply([{ name: "p.yaml", text: "kind: Policy\ncapability: work\napproval: {}" }]);
    const held = await client.send("held", { returnImmediately: true });
    expect([stateOf(held), saidBy(held)]).toEqual(["SUBMITTED", expect.stringContaining("approv")]);
    await admin.answer(held.id, false);
    expect(stateOf(await client.get(held.id))).toBe("REJECTED");
  });

  test("another's task, and another capability's, is not found", async (context) => {
    const { client, admin, as, shop } = await serving(context, () => "done");
    await admin.serve({ name: "second", capabilities: { rest: () => 0 } });
    const { id } = await client.send("go");
    const rival = await clientOf(await as("rival", { call: ["*"] }), scene.url, "work");
    for (const other of [rival, await clientOf(shop, scene.url, "rest")]) {
      const tries = [
        other.get(id),
        other.cancel(id),
        linesOf(other.subscribe(id)),
        other.send(message("x", { taskId: id })),
      ];
      const names = await Promise.all(tries.map((one) => one.catch((error) => error.name)));
      context.expect(names).toEqual(Array(4).fill("TaskNotFoundError"));
      context.expect((await other.list()).tasks).toEqual([]);
    }
  });

  test.for(["JSONRPC", "HTTP+JSON"])(
    "a list over %s is filtered, paged and in the order of change",
    async (binding, context) => {
      const { expect } = context;
      const finish = gate();
      const { client } = await serving(context, ({ text }) => (text === "slow" ? finish.opened : text), binding);
      const slow = await client.send(message("slow", { contextId: "c" }), { returnImmediately: true });
      const quick = [];
      for (const contextId of ["c", "c", "d"]) quick.push(await client.send(message("quick", { contextId })));
      const idsOf = async (filter) => (await client.list(filter)).tasks.map(({ id }) => id);
      expect(await idsOf({ status: "TASK_STATE_COMPLETED" })).toEqual(quick.map(({ id }) => id).reverse());
      finish.open("at last");
      await expect.poll(async () => stateOf(await client.get(slow.id))).toBe("COMPLETED");

      const first = await client.list({ contextId: "c", pageSize: 2, includeArtifacts: true });
      expect([first.totalSize, first.tasks.map(outputOf)]).toEqual([3, ["at last", "quick"]]);
      const second = await client.list({ contextId: "c", pageSize: 2, pageToken: first.nextPageToken });
      expect(second).toMatchObject({ nextPageToken: "", tasks: [{ id: quick[0].id }] });
      expect(second.tasks[0].artifacts).toBeUndefined();
      expect(await idsOf({ statusTimestampAfter: quick[2].status.timestamp })).toEqual([slow.id, quick[2].id]);
    },
  );
}
