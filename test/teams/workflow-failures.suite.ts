import { expect, test } from "vitest";
import { failureOf } from "../support/two-routers.ts";
import { $, fileOf, type Scene, undoable, until, work } from "./workflow-scene.ts";

/** Each step needs the one before it. */
const inTurn = (steps) =>
  Object.fromEntries(
    Object.entries(steps).map(([id, step], at, all) => [id, at ? { ...step, needs: [all[at - 1][0]] } : step]),
  );

export function testFailures(scene: Scene) {
  test("fails with its step's error as the cause, and starts nothing after it", async () => {
    const { caller, broken, started } = await scene({ flow: { steps: inTurn({ a: work("a"), b: work("b") }) } });
    broken.add("a");
    expect(await failureOf(caller.call("flow"))).toMatchObject({
      reason: "HANDLER_FAILED",
      code: "STEP_FAILED",
      retryable: false,
      message: expect.stringMatching(/workflow "flow" failed at step "a": .*a is broken/),
      details: { step: "a" },
      cause: { code: "broken", details: { name: "a" } },
    });
    expect(started).toEqual(["a"]);
  });

  test("falls back on another call or on a value, and fails if the fallback does", async () => {
    const steps = {
      called: work("a", { fallback: work(`instead of ${$("error.details.name")}`) }),
      valued: { call: "nobody.offers.this", fallback: { value: $("error.reason") } },
      unused: work("b", { fallback: work("never") }),
    };
    const output = [$("steps.called.output"), $("steps.valued.output"), $("steps.unused.output")];
    const { caller, broken, started } = await scene({ flow: { steps, output } });
    broken.add("a");
    expect(await caller.call("flow")).toEqual(["instead of a", "UNKNOWN_CAPABILITY", "b"]);
    expect(started.toSorted()).toEqual(["a", "b", "instead of a"]);
    broken.add("instead of a");
    expect((await failureOf(caller.call("flow"))).message).toMatch(/at step "called": .*instead of a is broken/);
  });

  test("goes on past a step or an item with continueOnError", async () => {
    const steps = {
      one: work("b", { continueOnError: true }),
      each: work($("item"), { forEach: ["a", "b", "c"], continueOnError: true }),
      after: { call: "echo", input: { one: $("steps.one"), each: $("steps.each") } },
    };
    const { caller, broken } = await scene({ flow: { steps, output: $("steps.after.output") } });
    broken.add("b");
    expect(await caller.call("flow")).toMatchObject({
      one: { state: "failed", output: null, error: { reason: "HANDLER_FAILED", code: "broken" } },
      each: { state: "failed", output: ["a", null, "c"], error: { items: [{ index: 1, code: "broken" }] } },
    });
  });

  test("starts no further item once one has failed", async () => {
    const each = work($("item"), { forEach: ["a", "b", "c"], concurrency: 1 });
    const { caller, broken, started } = await scene({ flow: { steps: { each } } });
    broken.add("b");
    expect(await failureOf(caller.call("flow"))).toMatchObject({ details: { step: "each[1]" } });
    expect(started).toEqual(["a", "b"]);
  });

  test("compensates what had succeeded in reverse order, going on past a compensation that fails", async () => {
    const steps = inTurn({
      a: work("a", { compensate: work(`undo ${$("output")}`) }),
      skipped: undoable("skipped", { if: $("false") }),
      each: undoable($("item"), { forEach: ["b", "c"], concurrency: 1 }),
      d: undoable("d"),
    });
    const { caller, broken, started } = await scene({ flow: { steps } });
    broken.add("d").add("undo c");
    expect(await failureOf(caller.call("flow"))).toMatchObject({
      message: expect.stringMatching(/at step "d", and could not compensate "each\[1\]"/),
      details: { uncompensated: [{ step: "each[1]", reason: "HANDLER_FAILED" }] },
    });
    expect(started).toEqual(["a", "b", "c", "d", "undo c", "undo b", "undo a"]);
  });

  test("waits for a step that still runs and compensates it first, but withdraws questions and sleeps", async () => {
    const steps = {
      slow: undoable("slow"),
      first: undoable("first"),
      failing: work("failing", { needs: ["first"] }),
      question: { ask: "Go on?" },
      rest: { sleep: "1h" },
      delayed: work("delayed", { delay: "1h" }),
    };
    const { caller, broken, started, hold, untilStarted, nextQuestion } = await scene({ flow: { steps } });
    const [fail, finish] = [hold("failing"), hold("slow")];
    broken.add("failing");
    const run = await caller.submit("flow");
    await Promise.all([untilStarted("slow", "failing"), nextQuestion()]);
    fail();
    await until(async () => (await caller.questions()).total === 0);
    expect(started).toHaveLength(3);
    finish();
    expect(await failureOf(run.result())).toMatchObject({ details: { step: "failing" } });
    expect(started.slice(3)).toEqual(["undo slow", "undo first"]);
  });

  test("compensates after a failed check, and a nested workflow before the steps around it", async () => {
    const inner = { steps: { b: undoable("b") }, checks: [{ that: $("false") }] };
    const outer = { steps: inTurn({ a: undoable("a"), nested: { call: "inner" } }) };
    const { caller, started } = await scene({ inner, outer });
    expect(await failureOf(caller.call("outer"))).toMatchObject({ cause: { code: "CHECK_FAILED" } });
    expect(started).toEqual(["a", "b", "undo b", "undo a"]);
  });

  test("undoes the rounds of a repeat that fails before it takes the fallback", async () => {
    const repeat = { steps: { try: undoable(`try ${$("round")}`) }, until: $("false"), max: 2 };
    const steps = inTurn({ a: undoable("a"), loop: { repeat, fallback: work("give up") } });
    const { caller, started } = await scene({ flow: { steps, output: $("steps.loop.output") } });
    expect(await caller.call("flow")).toBe("give up");
    expect(started).toEqual(["a", "try 1", "try 2", "undo try 2", "undo try 1", "give up"]);
  });

  test("is retried from its failed step, in a nested workflow too, on the version that it began with", async () => {
    const inner = { steps: { each: work($("item"), { forEach: ["b", "c", "d"], concurrency: 1 }) } };
    const steps = inTurn({
      a: work("a"),
      tolerated: work("x", { continueOnError: true }),
      check: { ask: "Go on?" },
      nested: { call: "inner" },
      e: work("e"),
    });
    const outer = { steps, output: [$("steps.tolerated.state"), $("steps.check.output.value")] };
    const { caller, host, broken, started, nextQuestion } = await scene({ inner, outer });
    broken.add("x").add("c");
    const run = await caller.submit("outer");
    await host.answer((await nextQuestion()).id, "yes");
    await failureOf(run.result());
    await caller.config.apply(fileOf({ inner, outer: { steps: { other: work("other") }, output: "new" } }));
    broken.clear();
    expect(await (await caller.retry(run.id)).result()).toEqual(["failed", "yes"]);
    expect(started).toEqual(["a", "x", "b", "c", "c", "d", "e"]);
    expect(await (await caller.retry(run.id, { fromStart: true })).result()).toBe("new");
  });

  test("does again in a retry what it had compensated, and nothing else", async () => {
    const b = work("b", { idempotencyKey: "do", compensate: work("undo b", { idempotencyKey: "undo" }) });
    const steps = inTurn({ a: work("a"), b, c: undoable("c"), d: work("d") });
    const { caller, broken, started } = await scene({ flow: { steps } });
    broken.add("d").add("undo c");
    const run = await caller.submit("flow");
    await failureOf(run.result());
    expect(started.splice(0)).toEqual(["a", "b", "c", "d", "undo c", "undo b"]);
    broken.delete("undo c");
    const second = await caller.retry(run.id);
    await failureOf(second.result());
    expect(started.splice(0)).toEqual(["b", "d", "undo c", "undo b"]);
    broken.clear();
    await (await caller.retry(second.id)).result();
    expect(started).toEqual(["b", "c", "d"]);
  });

  test("ends with every node final when a node of a nested diamond fails, times out or is canceled", async () => {
    const diamond = (left) => ({
      steps: {
        top: { call: "echo" },
        left: { needs: ["top"], ...left },
        right: { call: "echo", needs: ["top"] },
        join: work("join", { needs: ["left", "right"] }),
      },
    });
    const { caller, broken, started, hold, untilStarted } = await scene({
      inner: diamond(work($("input.name"), { maxAttempts: 1, timeout: $("input.timeout") })),
      outer: diamond({ call: "inner", input: $("input") }),
    });
    broken.add("fails");
    for (const name of ["hangs", "is canceled"]) hold(name);
    const treeOf = async ({ id }) => (await caller.tasks({ rootId: id })).tasks;
    const endings = { fails: "HANDLER_FAILED", hangs: "TIMED_OUT", "is canceled": "CANCELED" };
    for (const [name, reason] of Object.entries(endings)) {
      const run = await caller.submit("outer", { name, timeout: name === "hangs" ? "20ms" : "1h" });
      if (name === "is canceled") {
        await untilStarted(name);
        await caller.task((await treeOf(run)).find(({ capability }) => capability === "work").id).cancel();
      }
      expect(await failureOf(run.result())).toMatchObject({ details: { step: "left" }, cause: { cause: { reason } } });
      expect((await treeOf(run)).filter(({ endedAt }) => !endedAt)).toEqual([]);
    }
    expect(started).not.toContain("join");
    await caller.call("outer", { name: "works", timeout: "1h" });
    expect(started.filter((name) => name === "join")).toHaveLength(2);
  });

  test("takes its steps with it when it is canceled, compensates nothing, and can be resumed", async () => {
    const steps = inTurn({ a: undoable("a"), b: undoable("b") });
    const { caller, started, hold, untilStarted, childrenOf } = await scene({ flow: { steps } });
    const release = hold("b");
    const run = await caller.submit("flow");
    await untilStarted("b");
    await run.cancel();
    await until(async () => (await childrenOf(run)).b.state === "canceled");
    release();
    await (await caller.retry(run.id)).result();
    expect(started).toEqual(["a", "b", "b"]);
  });
}
