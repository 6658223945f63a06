// A budget through replays, notices, workflows and retries.
import { describe, expect, test } from "vitest";
import { bareClient, cardOf } from "../support/bare-stubs.ts";
import { failureOf, untilState } from "../support/two-routers.ts";
import { $, useWorkflows } from "./workflow-scene.ts";

const workflows = useWorkflows({ parkAfterMs: 200 });
const spend = (used, task) => task.usage(used) ?? null;
const spending = (inputTokens, more = {}) => ({ call: "spend", input: { inputTokens }, ...more });
const scene = (capabilities, flows = { one: { steps: { a: spending(10) } } }) =>
  workflows(flows, { spend, ...capabilities });
const spentOf = async (handle) => (await handle.get()).budgets.at(-1).spent;

describe("a durable handler", () => {
  test("is charged once for a step and a child, however often it is replayed", async () => {
    const { caller, nextQuestion } = await scene({
      async writer(_, task) {
        for (const round of [1, 2, 3]) {
          await task.step(`draft ${round}`, () => spend({ outputTokens: 100, cost: 0.1 }, task));
          await task.call("spend", { inputTokens: 1 });
          await task.ask(`Round ${round}?`);
        }
      },
    });
    const handle = await caller.submit("writer", null, { budget: { tokens: 1000 } });
    for (const round of [1, 2, 3]) {
      const { id } = await nextQuestion();
      await untilState(handle, "waiting");
      await caller.answer(id, round);
    }
    await handle.result();
    expect((await handle.get()).attempts.at(-1).number).toBeGreaterThan(3);
    expect(await spentOf(handle)).toEqual({ tokens: 303, cost: 0.3, tasks: 4 });
    expect((await caller.trace(handle.id)).usage).toEqual({ inputTokens: 3, outputTokens: 300, cost: 0.3 });
  });

  test("keeps its steps, sleeps and questions with every limit spent, and they are no tasks", async () => {
    let paid = 0;
    const { caller, nextQuestion } = await scene({
      async writer(_, task) {
        const draft = await task.step("draft", () => spend({ outputTokens: 500, cost: 2 }, task) ?? ++paid);
        await task.sleep(20);
        const { value } = await task.ask("Keep it?");
        return [draft, value, await task.call("echo", 1).catch((error) => error.reason)];
      },
    });
    const handle = await caller.submit("writer", null, { budget: { tokens: 100, cost: 1, tasks: 1 } });
    const { id } = await nextQuestion();
    await untilState(handle, "waiting");
    await caller.answer(id, "yes");
    expect(await handle.result()).toEqual([1, "yes", "BUDGET_EXCEEDED"]);
    expect(await spentOf(handle)).toEqual({ tokens: 500, cost: 2, tasks: 1 });
  });
});

test("what an attempt reported stays charged when it is lost, and when it is canceled", async () => {
  const { mesh, namespace, caller } = await scene();
  const client = bareClient(mesh.urls[1], { namespace });
  const card = cardOf("mortal", "job");
  let agent = await client.attach(card);
  const handle = await caller.submit("job", null, { budget: { tokens: 100 } });
  for (const attempt of [1, 2]) {
    // An instance that comes back without its attempt has lost it.
    if (attempt > 1) agent = await client.attach(card, { id: agent.id });
    const { fence } = await agent.accept(handle.id, attempt);
    agent.send({ usages: [{ fence, total: { inputTokens: 30n } }] });
    await expect.poll(() => spentOf(handle)).toMatchObject({ tokens: 30 * attempt });
  }
  await handle.cancel();
  expect(await handle.get()).toMatchObject({
    attempts: ["lost", "canceled"].map((outcome) => ({ outcome, usage: { inputTokens: 30 } })),
    budgets: [{ spent: { tokens: 60, tasks: 1 } }],
  });
  expect((await caller.trace(handle.id)).usage.inputTokens).toBe(60);
});

describe("a budget binds", () => {
  const endOf = async (caller, capability) => {
    const states = ["succeeded", "failed"];
    const ended = async () => (await caller.tasks({ capability, state: states })).tasks;
    await expect.poll(ended).toHaveLength(1);
    return (await ended())[0];
  };

  test.each([
    [100, undefined, 60],
    [50, "BUDGET_EXCEEDED", 50],
  ])("a subscriber's call, a triggered run and an onComplete (limit %d)", async (tokens, reason, spent) => {
    const triggered = { notice: { topic: "news" }, steps: { a: spending(6) } };
    const { caller, host } = await scene(
      {
        heard: (_, task) => spend({ inputTokens: 3 }, task),
        after: (_, task) => spend({ inputTokens: 1 }, task),
        async announcer(_, task) {
          spend({ inputTokens: 50 }, task);
          // Usage travels on the agent's stream, which a notice can overtake.
          while ((await spentOf(host.task(task.id))).tokens < 50);
          return host.publish("news", null);
        },
      },
      { triggered },
    );
    await caller.subscribe("news", () => caller.submit("heard", null));
    const handle = await caller.submit("announcer", null, { budget: { tokens }, onComplete: "after" });
    for (const capability of ["heard", "triggered", "after"]) {
      expect((await endOf(caller, capability)).error?.reason, capability).toBe(reason);
    }
    expect((await spentOf(handle)).tokens).toBe(spent);
    const { tree } = await caller.trace(handle.id);
    expect(tree.map(({ usage, children }) => [usage.inputTokens, children.length])).toEqual([[spent, 3]]);
  });

  test("nested workflows, and a retry goes on from where it ran out without paying again", async () => {
    const steps = { a: spending(40), b: spending(40, { needs: ["a"] }), c: spending(40, { needs: ["b"] }) };
    const { caller } = await scene({}, { inner: { steps }, outer: { steps: { all: { call: "inner" } } } });
    const run = await caller.submit("outer", null, { budget: { tokens: 80 } });
    expect((await failureOf(run.result())).cause.cause.reason).toBe("BUDGET_EXCEEDED");
    expect(await spentOf(run)).toEqual({ tokens: 80, cost: 0, tasks: 4 });
    const again = await caller.retry(run.id);
    await again.result();
    expect((await again.get()).budgets).toMatchObject([{ limit: { tokens: 80 }, spent: { tokens: 40, tasks: 3 } }]);
  });

  test("one step of a workflow, whose fallback spends from the run's", async () => {
    const greedy = async (_, task) => [await task.call("spend", { cost: 1 }), await task.call("spend", { cost: 1 })];
    const a = { call: "greedy", budget: { cost: 1 }, fallback: { call: "echo", input: $("error.message") } };
    const { caller } = await scene({ greedy }, { flow: { steps: { a }, output: $("steps.a.output") } });
    expect(await caller.call("flow", null, { budget: { cost: 5 } })).toContain("is spent (cost 1 of 1)");
  });

  test("each task of a capability by its policy, as a default or a ceiling", async () => {
    async function greedy(_, task) {
      for (;;) await task.call("spend", { inputTokens: 10 });
    }
    const { caller } = await scene({ greedy });
    const text = "kind: Policy\ncapability: greedy\nbudget: { tokens: 20 }\nenforce: { budget: { tasks: 5 } }";
    await caller.config.apply([{ name: "policy.yaml", text }]);
    const runs = [undefined, { tokens: 1000, tasks: 50 }, { tasks: 2 }].map(async (budget) => {
      const handle = await caller.submit("greedy", null, { budget });
      await untilState(handle, "failed");
      return (await handle.get()).budgets[0];
    });
    expect(await Promise.all(runs)).toMatchObject([
      { limit: { tokens: 20, tasks: 5 }, spent: { tokens: 20, tasks: 3 } },
      { limit: { tokens: 1000, tasks: 5 }, spent: { tokens: 40, tasks: 5 } },
      { limit: { tokens: 20, tasks: 2 }, spent: { tokens: 10, tasks: 2 } },
    ]);
  });
});
