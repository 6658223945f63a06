import { expect, test } from "vitest";
import { failureOf } from "../support/two-routers.ts";
import { $, type Scene, until, work } from "./workflow-scene.ts";

export function testSteps(scene: Scene) {
  test("starts a step once those that it needs or reads have ended, and the others side by side", async () => {
    const steps = {
      last: { call: "echo", needs: ["slow"], input: { from: $("steps.quick.output"), for: `for ${$("input.who")}` } },
      slow: work("slow"),
      quick: work("quick"),
    };
    const { caller, hold, untilStarted, childrenOf } = await scene({ flow: { steps, output: $("steps.last.output") } });
    const release = hold("slow");
    const run = await caller.submit("flow", { who: "finance" });
    await untilStarted("slow", "quick");
    await until(async () => (await childrenOf(run)).quick?.state === "succeeded");
    expect(await childrenOf(run)).not.toHaveProperty("last");
    release();
    expect(await run.result()).toEqual({ from: "quick", for: "for finance" });
  });

  test("skips a step whose condition is false, and goes on after it", async () => {
    const steps = {
      big: work("big", { if: $("input > 100") }),
      small: work("small", { if: $("input <= 100") }),
      both: { value: [$("steps.big.state"), $("steps.big.output"), $("steps.small.output")] },
    };
    const { caller, started } = await scene({ flow: { steps, output: $("steps.both.output") } });
    expect(await caller.call("flow", 5)).toEqual(["skipped", null, "small"]);
    expect(started).toEqual(["small"]);
  });

  test("keeps forEach within its bound and its outputs in order, and gives an empty list for no items", async () => {
    const each = work(`${$("index")}:${$("item")}`, { forEach: $("input"), concurrency: 2 });
    const { caller, hold, started, untilStarted, childrenOf } = await scene({
      flow: { steps: { each }, output: $("steps.each.output") },
    });
    const releases = [hold("0:a"), hold("2:c")];
    const run = await caller.submit("flow", ["a", "b", "c", "d"]);
    await untilStarted("0:a", "1:b", "2:c");
    expect(await childrenOf(run)).not.toHaveProperty(["each[3]"]);
    releases[1]();
    await untilStarted("3:d");
    releases[0]();
    expect(await run.result()).toEqual(["0:a", "1:b", "2:c", "3:d"]);
    expect(await caller.call("flow", [])).toEqual([]);
    expect(started).toHaveLength(4);
  });

  test("gives a step's task its options", async () => {
    const options = { priority: "high", maxAttempts: 2, delay: "5ms", agent: "worker", orderingKey: $("input") };
    const flaky = (_, task) => (task.attempt === 1 ? Promise.reject(new Error("not yet")) : task.labels);
    const steps = { only: { call: "flaky", labels: { order: $("input") }, ...options } };
    const { caller, childrenOf } = await scene({ flow: { steps, output: $("steps.only.output") } }, { flaky });
    const run = await caller.submit("flow", "A-1", { labels: { team: "finance" } });
    expect(await run.result()).toEqual({ order: "A-1", team: "finance" });
    expect((await childrenOf(run)).only).toMatchObject({
      priority: "high",
      maxAttempts: 2,
      delayMs: 5,
      orderingKey: "A-1",
      selector: { agent: "worker" },
    });
  });

  test("shares a step's task with another run that gave the same idempotency key", async () => {
    const flow = { steps: { pay: work("pay", { idempotencyKey: $("input") }) }, output: $("steps.pay.output") };
    const { caller, started } = await scene({ flow });
    expect(await Promise.all([caller.call("flow", "A-1"), caller.call("flow", "A-1")])).toEqual(["pay", "pay"]);
    expect(started).toEqual(["pay"]);
  });

  test("calls another workflow, also for each item", async () => {
    const inner = { steps: { twice: { call: "echo", input: $("input * 2") } }, output: $("steps.twice.output") };
    const outer = {
      steps: { all: { call: "inner", forEach: $("input"), input: $("item") } },
      output: $("steps.all.output"),
    };
    const { caller } = await scene({ inner, outer });
    expect(await caller.call("outer", [1, 2, 3])).toEqual([2, 4, 6]);
  });

  test("sleeps, and asks a person", async () => {
    const ask = { ask: `Refund ${$("input")}?`, schema: { type: "boolean" }, approvers: ["finance"] };
    const steps = { rest: { sleep: "50ms" }, check: { needs: ["rest"], ...ask } };
    const { caller, join, nextQuestion, childrenOf } = await scene({
      flow: { steps, output: $("steps.check.output") },
    });
    const run = await caller.submit("flow", 40);
    const question = await nextQuestion();
    expect(question).toMatchObject({ text: "Refund 40?", taskId: run.id, approvers: ["finance"] });
    expect(question.askedAt - (await childrenOf(run)).rest.createdAt).toBeGreaterThanOrEqual(50);
    const finance = await join({ identity: "finance" });
    expect(await failureOf(finance.answer(question.id, "yes"))).toMatchObject({ reason: "INVALID_INPUT" });
    const { at } = await finance.answer(question.id, true);
    expect(await run.result()).toEqual({ value: true, by: "finance", at: at.toISOString() });
  });

  test("takes an unanswered question's default, or else fails", async () => {
    const asking = (more) => ({
      steps: { check: { ask: "Go on?", timeout: "20ms", ...more } },
      output: $("steps.check.output"),
    });
    const { caller } = await scene({ lenient: asking({ default: false }), strict: asking({}) });
    const [answer, error] = await Promise.all([caller.call("lenient"), failureOf(caller.call("strict"))]);
    expect(answer).toMatchObject({ value: false, by: "reach.timeout" });
    expect(error).toMatchObject({ code: "STEP_FAILED", cause: { reason: "TIMED_OUT" } });
  });

  test("gathers replies, and decides by a rule, a vote or an arbiter", async () => {
    const decide = {
      decide: "vote",
      count: 2,
      choices: ["yes", "no"],
      rules: [{ if: $("input.a == 'never'"), verdict: "no", reason: "it is barred" }],
      arbiter: { capability: "settle" },
      notes: "it is urgent",
    };
    const { caller, serve } = await scene(
      {
        poll: {
          steps: { all: { gather: "vote", count: 2, input: $("input") } },
          output: $("steps.all.output"),
        },
        judge: { steps: { it: { ...decide, input: $("input") } }, output: $("steps.it.output") },
      },
      { settle: ({ notes }) => ({ verdict: "yes", reason: notes }) },
    );
    await Promise.all(["a", "b"].map((name) => serve({ vote: (input) => input[name] }, { name })));
    const [gathered, ruled, voted, tied] = await Promise.all([
      caller.call("poll", { a: 1, b: 2 }),
      caller.call("judge", { a: "never" }),
      caller.call("judge", { a: "no", b: "no" }),
      caller.call("judge", { a: "yes", b: "no" }),
    ]);
    const replies = [
      { agent: "a", output: 1 },
      { agent: "b", output: 2 },
    ];
    expect(gathered).toEqual({ replies, missing: [], quorate: true });
    expect(ruled).toMatchObject({ verdict: "no", by: "rule", reason: "it is barred" });
    expect(voted).toMatchObject({ verdict: "no", by: "vote", tally: [{ verdict: "no", votes: 2 }] });
    expect(tied).toMatchObject({ verdict: "yes", by: "arbiter", reason: "it is urgent" });
    expect(await caller.context.get(voted.entryId)).toMatchObject({ type: "decision" });
  });

  test("computes a sleep, a question's timeout, and the size and deadline of a poll", async () => {
    const poll = { count: $("input.voters"), quorum: $("input.voters"), deadline: `${$("input.voters")}h` };
    const steps = {
      wait: { value: $("input.wait") },
      rest: { sleep: $("steps.wait.output") },
      check: { ask: "Go on?", timeout: $("input.wait"), default: false },
      some: { gather: "vote", ...poll },
    };
    const tied = { decide: "vote", quorum: 2, arbiter: { timeout: $("input") } };
    const { caller, serve, childrenOf } = await scene({
      flow: { steps, output: [$("steps.check.output.by"), $("size(steps.some.output.replies)")] },
      judge: { steps: { tied } },
    });
    await Promise.all(["a", "b"].map((name) => serve({ vote: () => name }, { name })));
    const run = await caller.submit("flow", { wait: "20ms", voters: 1 });
    expect(await run.result()).toEqual(["reach.timeout", 1]);
    expect((await caller.task((await childrenOf(run)).rest.id).get()).input).toEqual({ ms: 20 });
    expect((await failureOf(caller.call("judge", "20ms"))).cause.reason).toBe("TIMED_OUT");
    const messageOf = async (input) => (await failureOf(caller.call("flow", input))).message;
    expect(await messageOf({ wait: 20, voters: 1 })).toMatch(/"20".*a duration is text with a unit/);
    expect(await messageOf({ wait: "1h", voters: 1.5 })).toMatch(/at step "some".*count.*1\.5/);
  });

  test("repeats until its condition holds, and fails at its bound", async () => {
    const steps = {
      write: work($("previous == null ? 'x' : previous.write.output + 'x'")),
      review: { value: { round: $("round"), good: $("size(steps.write.output) >= input") } },
    };
    const draft = { repeat: { steps, until: $("steps.review.output.good"), max: 3 } };
    const { caller, started } = await scene({ flow: { steps: { draft }, output: $("steps.draft.output") } });
    expect(await caller.call("flow", 3)).toEqual({ write: "xxx", review: { round: 3, good: true } });
    expect(await failureOf(caller.call("flow", 4))).toMatchObject({
      message: expect.stringContaining("`steps.review.output.good` does not hold after round 3"),
      cause: { reason: "REJECTED", code: "MAX_ROUNDS" },
    });
    expect(started).toEqual(["x", "xx", "xxx", "x", "xx", "xxx"]);
  });

  test("gives its output only if its checks hold", async () => {
    const checks = [{ that: $("output.total <= 100"), message: `${$("output.total")} is too much` }];
    const flow = {
      steps: { sum: { call: "echo", input: $("input") } },
      output: { total: $("steps.sum.output") },
      checks,
    };
    const { caller } = await scene({ flow });
    expect(await caller.call("flow", 100)).toEqual({ total: 100 });
    expect(await failureOf(caller.call("flow", 101))).toMatchObject({
      code: "CHECK_FAILED",
      retryable: false,
      message: expect.stringContaining("the check `output.total <= 100` does not hold: 101 is too much"),
    });
  });

  test("names the expression that fails and its value", async () => {
    const only = (step) => ({ steps: { only: step } });
    const { caller, started } = await scene({
      input: only(work($("input.amount * 2"))),
      condition: only(work("never", { if: $("input.amount") })),
      items: only(work("never", { forEach: $("input.amount") })),
      option: only(work("never", { priority: $("input.amount") })),
    });
    const messageOf = async (name) => (await failureOf(caller.call(name, { amount: "ten" }))).message;
    expect(await messageOf("input")).toMatch(/at step "only".*`input.amount \* 2` failed where input.amount is "ten"/);
    expect(await messageOf("condition")).toMatch(/at step "only".*`input.amount`.*true or false.*"ten"/);
    expect(await messageOf("items")).toMatch(/at step "only".*must give a list.*input.amount.*"ten"/);
    expect(await messageOf("option")).toMatch(/at step "only".*priority.*'ten'/);
    expect(started).toEqual([]);
  });
}
