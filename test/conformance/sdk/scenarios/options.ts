import { echo, failureOf, latch, permanent, present, type Scenario } from "../scenario.ts";

export const options: Scenario[] = [
  {
    name: "each reaches the mesh, and the task reads back as the mesh holds it",
    async play({ caller, serve, judge, expect }) {
      const { id: instance } = await serve({ echo }, { version: "1.2.3", tags: ["eu", "gpu"] });
      const first = await caller.submit("echo");
      const selector = { agent: "worker", instance, agentTags: ["eu", "gpu"], version: "^1.2" };
      const kept = {
        session: "对话 1",
        priority: "high",
        delayMs: 70,
        dependsOn: [first.id],
        orderingKey: "订单 1",
        delivery: "exactly_once",
        idempotencyKey: "once",
        maxAttempts: 7,
        project: "spring",
        labels: { order_id: "1" },
        onComplete: "echo",
      };
      const bounds = { budget: { tokens: 500 }, allow: ["search.*"] };
      const task = await caller.submit("echo", { a: 1 }, { ...selector, ...kept, ...bounds });
      await task.result();
      const held = present(await judge.task(task.id).get());
      expect(held).toMatchObject({
        ...kept,
        selector,
        caller: "the caller ✓",
        budgets: [{ limit: bounds.budget }],
        fences: [{ allow: bounds.allow }],
      });
      expect(present(await task.get())).toMatchObject({ ...held, budgets: [{ limit: bounds.budget }] });
      const { tasks } = await caller.tasks({ labels: kept.labels, state: "succeeded" });
      expect(tasks.map(({ id }) => id)).toContain(task.id);
      expect(tasks.map(({ id }) => id)).not.toContain(first.id);
    },
  },
  {
    name: "a handler is told its task's facts, and its usage is added up",
    async play({ caller, serve, expect }) {
      const seen = latch();
      await serve({
        async facts(_, task) {
          seen.open(task);
          await task.usage({ inputTokens: 3, cost: 0.5 });
          await task.usage({ inputTokens: 4, outputTokens: 1 });
        },
      });
      const given = { labels: { 客户: "甲" }, session: "对话 1", orderingKey: "k", project: "spring" };
      const task = await caller.submit("facts", null, given);
      expect(await task.result()).toBe(null);
      const { id, traceId, usage } = await task.get();
      const facts = { id, requestId: id, traceId, attempt: 1, caller: "the caller ✓", sequence: expect.any(Number) };
      expect(await seen).toMatchObject({ ...given, ...facts });
      expect(usage).toMatchObject({ inputTokens: 7, outputTokens: 1, cost: 0.5 });
    },
  },
  {
    name: "a card reaches the registry, and an update replaces it unless it is refused",
    async play({ caller, serve, judge, expect }) {
      const card = {
        version: "2.0.0",
        description: "清理",
        tags: ["eu"],
        concurrency: 3,
        confidence: 0.5,
        metadata: { team_name: "a" },
      };
      const offer = {
        description: "Echoes",
        examples: ["say hi", { a: 1 }],
        version: "3.1.0",
        idempotent: true,
        confidence: 0,
      };
      const agent = await serve({ echo: { handler: echo, ...offer } }, card);
      expect(await judge.agents()).toMatchObject([
        { id: agent.id, ...card, capabilities: [{ name: "echo", ...offer }] },
      ]);
      await agent.update({ capabilities: { other: () => "new" } });
      const refused = agent.update({ capabilities: { bad: { handler: echo, input: { type: "strung" } } } });
      expect(await failureOf(refused)).toMatchObject({ reason: "INVALID_ARGUMENT" });
      expect(await caller.call("other")).toBe("new");
    },
  },
  {
    name: "an idempotency key gives the first task, unless the input differs",
    async play({ caller, serve, expect }) {
      let runs = 0;
      await serve({ count: () => ++runs });
      const key = { idempotencyKey: "order-1" };
      const first = await caller.submit("count", "a", key);
      expect(first.duplicate).toBe(false);
      expect(await caller.submit("count", "a", key)).toMatchObject({ id: first.id, duplicate: true });
      expect([await caller.call("count", "a", key), runs]).toEqual([1, 1]);
      expect(await failureOf(caller.call("count", "b", key))).toMatchObject({ reason: "IDEMPOTENCY_CONFLICT" });
    },
  },
  {
    name: "tasks on an ordering key run in the order given",
    async play({ caller, serve, expect }) {
      const seen = [];
      await serve({ note: (n) => seen.push(n) });
      const inputs = [...Array(10).keys()];
      const items = inputs.map((input) => ({ capability: "note", input }));
      await (await caller.submitMany(items, { orderingKey: "k" })).at(-1).result();
      expect(seen).toEqual(inputs);
    },
  },
  {
    name: "many tasks fail one by one, and may depend on each other's keys",
    async play({ caller, serve, expect }) {
      await serve({ echo, fail: () => Promise.reject(permanent("no")) });
      const [later, , refused, orphan, doomed, , cycle] = await caller.submitMany([
        { capability: "echo", input: "later", dependsOn: ["first"] },
        { capability: "echo", key: "first" },
        { capability: "unheard.of", key: "refused" },
        { capability: "echo", dependsOn: ["refused"] },
        { capability: "echo", dependsOn: ["failing"] },
        { capability: "fail", key: "failing" },
        { capability: "echo", key: "self", dependsOn: ["self"] },
      ]);
      expect(await later.result()).toBe("later");
      expect([refused, orphan, await failureOf(doomed.result()), cycle].map(({ reason }) => reason)).toEqual([
        "UNKNOWN_CAPABILITY",
        "DEPENDENCY_FAILED",
        "DEPENDENCY_FAILED",
        "DEADLOCK",
      ]);
    },
  },
];
