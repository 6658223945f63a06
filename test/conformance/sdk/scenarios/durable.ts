// Steps, sleeps, questions and parking. Where a task changes hands, the caller's SDK serves the second agent.
import { bytes, childId, defaultKey, failureOf, file, holding, latch, outcomesOf, type Scenario } from "../scenario.ts";

async function openQuestion({ caller, expect }) {
  await expect.poll(async () => (await caller.questions()).questions).toHaveLength(1);
  return (await caller.questions()).questions[0];
}

/** `work` is done by the agent's SDK, and then again, for the same task, by the caller's. It gives both results. */
async function inBothSdks({ caller, host, serve }, work, others?) {
  const first = latch();
  if (others) await serve(others, { name: "helper" });
  await serve({
    async work(_, task) {
      first.open(await work(task, host).catch((error) => error));
      await task.decline("over to you");
    },
  });
  const task = await caller.submit("work");
  await first;
  await serve({ work: (_, again) => work(again, caller) }, { on: caller });
  return [await first, await task.result()];
}

export const durable: Scenario[] = [
  {
    name: "another SDK replays a handler's steps, and repeats none",
    async play(stage) {
      const results = [null, { text: "潮" }, [file("abc", "a.txt", "text/plain")], "x".repeat(600_000)];
      let runs = 0;
      async function work(task) {
        const given = [];
        for (const [i, result] of results.entries()) given.push(await task.step(`步 ${i}`, () => ++runs && result));
        return [given, await task.recall("步 1"), await task.recall("never")];
      }
      const expected = [results, results[1], null];
      stage.expect(await inBothSdks(stage, work)).toEqual([expected, expected]);
      stage.expect(runs).toBe(results.length);
    },
  },
  {
    name: "another SDK rejoins its children, whatever their inputs",
    async play(stage) {
      const inputs = [
        { text: "潮 \ud83d" },
        { text: "潮 \ud83d" },
        "x".repeat(600_000),
        { f: file("abc", "报告", "a/b"), b: bytes("a") },
      ];
      async function work(task) {
        const ids = [];
        for (const input of inputs) ids.push(await task.call("id", input));
        return ids;
      }
      const [first, second] = await inBothSdks(stage, work, { id: (_, task) => task.id });
      stage.expect(new Set(first).size).toBe(inputs.length);
      stage.expect(second).toEqual(first);
    },
  },
  {
    name: "another SDK finds its entries, and its place among them after a step",
    async play(stage) {
      async function work(task, mesh) {
        const write = async (content, options) => (await mesh.context.write(content, options)).id;
        const described = { type: "decision", summary: "决定", tags: ["b", "a"], retention: "transient" };
        const ids = [await write("same"), await write("same"), await write({ a: 1 }, described)];
        ids.push(await write(`attempt ${task.attempt}`, { key: "k" }), await task.step("s", () => write("in a step")));
        return { ids, carried: await task.call("entry", task.attempt) };
      }
      const [first, second] = await inBothSdks(stage, work, { entry: (_, task) => task.context.id });
      stage.expect(new Set(first.ids).size).toBe(5);
      stage.expect([second.ids, first.carried, second.carried]).toEqual([first.ids, first.ids[4], first.ids[4]]);
    },
  },
  {
    name: "another SDK is given the answer to its question, and nobody is asked twice",
    async play(stage) {
      const options = { schema: { type: "boolean" }, approvers: ["the caller ✓"], timeoutMs: 600_000, default: false };
      const work = (task) => task.ask("退款?", options);
      const both = inBothSdks(stage, work);
      both.catch(() => {});
      const question = await openQuestion(stage);
      stage.expect(question).toMatchObject({ text: "退款?", schema: options.schema, approvers: options.approvers });
      stage.expect(await failureOf(stage.caller.answer(question.id, "yes"))).toMatchObject({ reason: "INVALID_INPUT" });
      const input = { question: "退款?", ...options, default: undefined, defaultJson: "false" };
      stage.expect(question.id).toBe(childId(question.taskId, defaultKey("reach.ask", input, 1)));
      await stage.caller.answer(question.id, true);
      const [first, second] = await both;
      stage.expect(first).toMatchObject({ value: true, by: "the caller ✓" });
      stage.expect(second).toEqual(first);
    },
  },
  {
    name: "a question that times out gives its default, or else fails",
    async play({ caller, serve, expect }) {
      await serve({ ask: (options, task) => task.ask("Go?", { timeoutMs: 50, ...options }) });
      expect(await caller.call("ask", { default: null })).toMatchObject({ value: null, by: "reach.timeout" });
      expect(await failureOf(caller.call("ask", {}))).toMatchObject({ cause: { reason: "TIMED_OUT" } });
    },
  },
  {
    name: "a step that throws is not recorded, and one that is repeated runs once",
    async play({ caller, serve, expect }) {
      let runs = 0;
      const count = () => (++runs === 1 ? Promise.reject(new Error("not yet")) : runs);
      await serve({ work: async (_, task) => [await task.step("s", count), await task.step("s", count)] });
      expect(await caller.call("work")).toEqual([2, 2]);
    },
  },
  {
    name: "a sleep is a child, with a key that follows from its length",
    async play({ caller, serve, judge, expect }) {
      await serve({ nap: (_, task) => task.sleep(70).then(() => task.sleep(1.5)) });
      const task = await caller.submit("nap");
      await task.result();
      for (const ms of [70, 1.5]) {
        const sleep = await judge.task(childId(task.id, defaultKey("reach.sleep", { ms }, 1))).get();
        expect(sleep).toMatchObject({ state: "succeeded", delayMs: Math.ceil(ms) });
      }
    },
  },
  {
    name: "a drain parks a handler that waits, and another SDK takes it up",
    async play({ caller, serve, expect }) {
      const [began, go, first] = [latch(), latch(), latch()];
      let runs = 0;
      await serve({ slow: () => began.open(++runs) ?? go }, { name: "helper", on: caller });
      const work = (_, task) => first.open(task) ?? task.call("slow");
      const agent = await serve({ work });
      const task = await caller.submit("work", null, { maxAttempts: 1 });
      await began;
      await agent.close();
      expect(await (await first).aborted).toMatchObject({ reason: "CANCELED", code: "PARKED" });
      await serve({ work }, { on: caller });
      go.open("done");
      expect([await task.result(), runs, (await outcomesOf(task))[0]]).toEqual(["done", 1, "parked"]);
    },
  },
  {
    name: "a long wait parks a handler, unless it must not start twice",
    strict: true,
    async play({ caller, serve, expect }) {
      const go = latch();
      await serve({ slow: () => go, work: (_, task) => task.call("slow") });
      const once = await caller.submit("work", null, { delivery: "at_most_once" });
      await expect.poll(() => once.get()).toMatchObject({ state: "suspended" });
      const task = await caller.submit("work");
      await expect.poll(() => task.get()).toMatchObject({ state: "waiting", waitingFor: { reason: "children" } });
      go.open("done");
      expect([await task.result(), await once.result()]).toEqual(["done", "done"]);
      expect([(await outcomesOf(task))[0], await outcomesOf(once)]).toEqual(["parked", ["succeeded"]]);
    },
  },
  {
    name: "a child that would wait for its own parent is refused",
    async play({ caller, serve, expect }) {
      await serve({ hold: holding().handler, work: (_, task) => task.call("hold", null, { orderingKey: "k" }) });
      const error = await failureOf(caller.call("work", null, { orderingKey: "k" }));
      expect(error).toMatchObject({ reason: "HANDLER_FAILED", cause: { reason: "DEADLOCK" } });
    },
  },
];
