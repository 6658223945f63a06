import { Channel } from "@agent-reach/protocol";
import { RouterService } from "@agent-reach/protocol/router";
import { describe, expect, onTestFinished, test } from "vitest";
import { upTo } from "../support/fault-scenes.ts";
import { onStoreOpened } from "../support/opened-stores.ts";
import { collect, failureOf, gate, untilState, useTwoRouters } from "../support/two-routers.ts";

/** The real store, and what its commits have done to accounts. */
const seen = { store: undefined, charges: 0, refusedCharges: 0 };
onStoreOpened((store) => {
  const commit = store.commit.bind(store);
  store.commit = async (namespace, transactions) => {
    const results = await commit(namespace, transactions);
    for (const [at, { guards, writes }] of transactions.entries()) {
      if (!writes.some(({ op }) => op === "increment")) continue;
      seen.store = store;
      if (results[at].applied) seen.charges++;
      else if (guards[results[at].guard]?.index?.startsWith("account:")) seen.refusedCharges++;
    }
    return results;
  };
});

const scene = useTwoRouters();
const reasonOf = (promise) =>
  promise.then(
    () => "ok",
    (error) => error.reason,
  );
const tally = (list) =>
  Object.fromEntries([...new Set(list)].map((one) => [one, list.filter((it) => it === one).length]));
const spentOf = async (handle) => (await handle.get()).budgets.at(-1).spent;
const spend = (used, task) => task.usage(used) ?? null;
const itemsOf = (count, input) => upTo(count).map((n) => ({ capability: "spend", key: `k${n}`, input }));

describe("a tree's budget", () => {
  test("stops the next child once it is spent, and says whose it is and what is spent", async () => {
    const { caller, serve } = await scene();
    await serve({
      spend,
      async forever(_, task) {
        for (;;) await task.call("spend", { inputTokens: 30, outputTokens: 10 });
      },
    });
    const handle = await caller.submit("forever", null, { budget: { tokens: 100 } });
    const { cause } = await failureOf(handle.result());
    expect(cause.reason).toBe("BUDGET_EXCEEDED");
    expect(cause.message).toContain(`the budget of task ${handle.id} ("forever") is spent (120 of 100 tokens)`);
    expect((await caller.task(cause.taskId).get()).attempts).toEqual([]);
    expect((await handle.get()).budgets).toEqual([
      { of: "task", name: handle.id, limit: { tokens: 100 }, spent: { tokens: 120, cost: 0, tasks: 4 } },
    ]);
  });

  test("has been charged what a handler reported just before its call, once, and prices add up exactly", async () => {
    const { caller, serve } = await scene();
    await serve({
      echo: (input) => input,
      async thinker(_, task) {
        for (let round = 1; ; round++) {
          task.usage({ cost: 0.1 });
          // Through the other router, and ten times 0.1 is less than 1 in floating point.
          if ((await reasonOf(caller.call("echo", round))) !== "ok") return round;
        }
      },
    });
    const handle = await caller.submit("thinker", null, { budget: { cost: 1 } });
    expect(await handle.result()).toBe(10);
    expect((await spentOf(handle)).cost).toBe(1);
  });

  test("of tasks is exact when children are submitted through two routers at once", async () => {
    const { caller, host, serve } = await scene();
    const fan = (_, task) => Promise.all(upTo(60).map((n) => reasonOf((n % 2 ? caller : task).call("echo", n))));
    await serve({ echo: (input) => input, fan });
    const handle = await host.submit("fan", null, { budget: { tasks: 26 } });
    expect(tally(await handle.result())).toEqual({ ok: 25, BUDGET_EXCEEDED: 35 });
    expect((await spentOf(handle)).tasks).toBe(26);
  });

  test("counts neither a rejoined child nor a duplicate, and refuses neither when it is spent", async () => {
    const { caller, serve } = await scene();
    await serve({
      echo: (input) => input,
      async flaky(_, task) {
        const first = await task.call("echo", 1, { idempotencyKey: "once" });
        const again = await task.call("echo", 1, { idempotencyKey: "once" });
        if (task.attempt < 3) throw new Error("not yet");
        return [first, again];
      },
    });
    const handle = await caller.submit("flaky", null, { budget: { tasks: 2 } });
    expect(await handle.result()).toEqual([1, 1]);
    expect((await spentOf(handle)).tasks).toBe(2);
  });

  test("binds together with those inside it, whichever is spent first", async () => {
    const { caller, serve } = await scene();
    await serve({
      spend,
      async inner(_, task) {
        for (let count = 0; ; count++) {
          const refusal = await task.call("spend", { inputTokens: 10 }).catch((error) => error);
          if (refusal) return [count, refusal.message.includes(`task ${task.id}`) ? "own" : "outer"];
        }
      },
      outer: async (_, task) => [
        await task.call("inner", 1, { budget: { tokens: 20 } }),
        await task.call("inner", 2, { budget: { tokens: 1000 } }),
      ],
    });
    expect(await caller.call("outer", null, { budget: { tokens: 50 } })).toEqual([
      [2, "own"],
      [3, "outer"],
    ]);
  });

  test("stops the retries of a task that fails, and keeps its last error as the cause", async () => {
    const { caller, serve } = await scene();
    await serve({
      wasteful(_, task) {
        task.usage({ outputTokens: 60 });
        throw new Error("garbled");
      },
    });
    const handle = await caller.submit("wasteful", null, { budget: { tokens: 100 }, maxAttempts: 9 });
    expect(await failureOf(handle.result())).toMatchObject({
      reason: "BUDGET_EXCEEDED",
      cause: { message: "garbled" },
    });
    expect((await handle.get()).attempts).toHaveLength(2);

    const again = await caller.retry(handle.id);
    await failureOf(again.result());
    expect(await again.get()).toMatchObject({
      attempts: { length: 2 },
      budgets: [{ name: again.id, limit: { tokens: 100 }, spent: { tokens: 120 } }],
    });
  });

  test("lets a parked parent finish", async () => {
    const { caller, serve } = await scene();
    const release = gate();
    await serve({ slow: (used, task) => release.opened.then(() => spend(used, task)) }, { name: "spender" });
    const parent = async (_, task) => (await task.call("slow", { inputTokens: 500 })) ?? "finished";
    const first = await serve({ parent });
    const handle = await caller.submit("parent", null, { budget: { tokens: 100 } });
    await untilState(handle, "suspended");
    await first.close();
    await serve({ parent });
    release.open();
    expect(await handle.result()).toBe("finished");
    expect((await handle.get()).attempts.map(({ outcome }) => outcome)).toEqual(["parked", "succeeded"]);
  });

  test("is overshot by no more than what the handlers that had started go on to use", async () => {
    const { caller, serve } = await scene();
    const [slots, each, limit] = [4, 100, 201];
    const [allStarted, release] = [gate(), gate()];
    let started = 0;
    async function work(_, task) {
      // Two end at once, which leaves the budget one token short of spent while every slot fills: the worst case.
      if (++started === 2 + slots) allStarted.open();
      if (started > 2) await release.opened;
      task.usage({ outputTokens: each });
    }
    await serve({ work }, { name: "spender", concurrency: slots });
    await serve({ fan: (_, task) => Promise.all(upTo(40).map((n) => reasonOf(task.call("work", n)))) });
    const handle = await caller.submit("fan", null, { budget: { tokens: limit } });
    await allStarted.opened;
    await expect.poll(async () => (await spentOf(handle)).tasks).toBe(41);
    release.open();
    expect(tally(await handle.result())).toEqual({ ok: 2 + slots, BUDGET_EXCEEDED: 34 });
    expect([started, (await spentOf(handle)).tokens]).toEqual([2 + slots, limit - 1 + slots * each]);
  });

  test("is charged by a thousand siblings with no commit tried twice on its account", async () => {
    const { caller, serve } = await scene();
    const fan = (_, task) => Promise.all(upTo(1000).map(() => task.call("spend", { inputTokens: 3, cost: 0.000123 })));
    await serve({ spend, fan }, { concurrency: 100 });
    Object.assign(seen, { charges: 0, refusedCharges: 0 });
    const handle = await caller.submit("fan", null, { budget: { tokens: 1e6, cost: 5, tasks: 5000 } });
    await handle.result();
    expect(await spentOf(handle)).toEqual({ tokens: 3000, cost: 0.123, tasks: 1001 });
    expect(seen).toMatchObject({ charges: 2001, refusedCharges: 0 });
  });
});

describe("a batch's budget", () => {
  test("stops its queued items; raised, it lets retryFailed go on from what is spent", async () => {
    const { caller, serve } = await scene();
    const release = gate();
    await serve({ spend: (used, task) => release.opened.then(() => spend(used, task)) }, { concurrency: 1 });
    await caller.submitMany(itemsOf(6, { cost: 0.5 }), { batch: "a b/c", budget: { cost: 1, tasks: 100 } });
    release.open();
    const batch = caller.batch("a b/c");
    expect(await batch.wait()).toMatchObject({
      succeeded: 2,
      failed: 4,
      budget: { of: "batch", name: "a b/c", limit: { cost: 1, tasks: 100 }, spent: { cost: 1, tasks: 6 } },
    });
    const [{ error }] = await collect(batch.results({ state: "failed" }));
    expect(error.message).toContain('the budget of the batch "a b/c" is spent (cost 1 of 1)');

    expect(await batch.retryFailed()).toMatchObject({ retried: 0, refused: 4, error: { reason: "BUDGET_EXCEEDED" } });
    expect((await batch.setBudget({ cost: 2.5 })).budget.limit).toEqual({ cost: 2.5, tasks: 100 });
    expect(await batch.retryFailed()).toMatchObject({ retried: 4 });
    expect(await batch.wait()).toMatchObject({ succeeded: 5, failed: 1, budget: { spent: { cost: 2.5 } } });
  });

  test("binds items that do not name it and their children, is raised by a new item, and goes with the batch", async () => {
    const { caller, serve } = await scene();
    await serve({ spend, relay: (used, task) => task.call("spend", used) });
    const run = async (options) => {
      const [handle] = await caller.submitMany([{ capability: "relay", input: { inputTokens: 10 } }], {
        batch: "b",
        ...options,
      });
      return reasonOf(handle.result());
    };
    expect([await run({ budget: { tokens: 20 } }), await run(), await run()]).toEqual(["ok", "ok", "BUDGET_EXCEEDED"]);
    expect([await run({ budget: { tokens: 30 } }), await run()]).toEqual(["ok", "BUDGET_EXCEEDED"]);
    await caller.batch("b").forget();
    expect(await run()).toBe("ok");
    expect((await caller.batch("b").status()).budget).toBeUndefined();
  });
});

test("a budget that cannot be meant is refused, by the SDK and by the router", async () => {
  const { mesh, namespace, caller, serve } = await scene();
  await serve({ spend });
  const refusal = async (promise) => {
    const { reason, message } = await failureOf(promise);
    return `${reason}: ${message}`;
  };
  const withBudget = (budget) => refusal(caller.submit("spend", {}, { budget }));
  expect(await withBudget({ token: 5 })).toContain('no option "token"; the nearest is "tokens"');
  expect(await withBudget({ tasks: 1.5 })).toMatch(/"tasks" of a budget must be a whole number from 1 .* not 1.5/);
  expect(await withBudget({ cost: "5" })).toContain("a number from 0.000000001 to 9000000, not '5'");
  expect(await withBudget(5)).toContain("must be an object");
  expect(await refusal(caller.submitMany([], { budget: { cost: 1 } }))).toContain('name one with "batch"');
  expect(await refusal(caller.batch("none").setBudget({ cost: 1 }))).toContain("NOT_FOUND");
  expect(await refusal(caller.batch("none").setBudget({}))).toContain("the budget is empty");

  const bare = new Channel("the router", mesh.urls[0]);
  onTestFinished(() => bare.close());
  const request = { task: { capability: "spend", budget: { cost: Number.NaN } } };
  const principal = { namespace, identity: "tester" };
  expect(await refusal(bare.unary(RouterService.method.call, request, { principal }))).toContain("has cost NaN");
});

test("an account is removed once its time is up, unless a task or its batch still needs it", async () => {
  const { namespace, caller, serve } = await scene();
  const release = gate();
  await serve({ spend, patient: (_, task) => task.call("spend", { cost: 1 }).then(() => release.opened) });
  const budget = { cost: 5 };
  const handle = await caller.submit("patient", null, { budget });
  await caller.submitMany(itemsOf(1, { cost: 2 }), { batch: "b", budget });
  await caller.batch("b").wait();
  await expect.poll(() => spentOf(handle)).toMatchObject({ cost: 1 });

  const ids = [`task:${handle.id}`, "batch:b"];
  const timers = ids.map((id) => ({ index: "timers", member: `account:${id}` }));
  const timesOf = async () => (await seen.store.read(namespace, { scores: timers })).scores;
  /** In place of a day's wait. */
  async function fireTimers() {
    const bringForward = (timer) => ({
      guards: [{ on: "member", ...timer, present: true }],
      writes: [{ op: "add", ...timer, score: 0 }],
    });
    await seen.store.commit(namespace, timers.map(bringForward));
    await expect.poll(timesOf).toEqual([undefined, undefined]);
  }
  await fireTimers();
  expect([(await spentOf(handle)).cost, (await caller.batch("b").status()).budget.spent.cost]).toEqual([1, 2]);

  release.open();
  await handle.result();
  await fireTimers();
  await caller.batch("b").forget();
  const sizes = ids.flatMap((id) => [`account:${id}`, `spenders:${id}`]);
  expect((await seen.store.read(namespace, { sizes })).sizes).toEqual([0, 0, 0, 0]);
  expect((await handle.get()).budgets).toEqual([{ of: "task", name: handle.id, limit: budget }]);
});
