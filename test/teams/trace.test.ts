import { HistoryService } from "@agent-reach/protocol/history";
import { PermanentError } from "agent-reach";
import { describe, expect, test } from "vitest";
import { drawTrace } from "../../packages/cli/src/output/task-tree.ts";
import { upTo } from "../support/fault-scenes.ts";
import { failureOf, untilState } from "../support/two-routers.ts";
import { testTerminal } from "./terminal.suite.ts";
import { $, undoable, useWorkflows, work } from "./workflow-scene.ts";

const scene = useWorkflows({ parkAfterMs: 200 });
const spend = (used, task) => task.usage(used) ?? null;

/** The drawing's first two columns and its notes, which hold no times or ids. */
function sketch(trace) {
  const [heading, ...rows] = drawTrace(trace).split("\n\n")[0].split("\n");
  const cell = (row, from, to) => row.slice(heading.indexOf(from), to && heading.indexOf(to)).trimEnd();
  const noteOf = (row) => (heading.includes("NOTE") ? cell(row, "NOTE").replace(/^-$/, "") : "");
  return rows.map((row) => `${cell(row, "TASK", "STATE")} ${cell(row, "STATE", "AGENT")} ${noteOf(row)}`.trimEnd());
}

describe("the trace of a handler", () => {
  test("rolls usage up through children, failed attempts and onComplete, and has each budget", async () => {
    const { caller } = await scene(
      { unused: { steps: { a: work("a") } } },
      {
        spend,
        after: (_, task) => spend({ cost: 0.2 }, task),
        flaky(_, task) {
          task.usage({ outputTokens: 5 });
          if (task.attempt === 1) throw new Error("again");
          return task.call("spend", { inputTokens: 100, cost: 0.1 });
        },
        root: (_, task) => task.call("flaky", null, { budget: { tokens: 500 } }),
      },
    );
    const [{ id }] = await caller.submitMany([{ capability: "root", onComplete: "after", budget: { cost: 1 } }], {
      batch: "monday",
      budget: { tasks: 10 },
    });
    const usage = { inputTokens: 100, outputTokens: 10, cost: 0.3 };
    await expect.poll(async () => (await caller.trace(id)).usage).toEqual(usage);
    const { traceId, tree, budgets, tasks } = await caller.trace(id);
    expect(tree).toMatchObject([
      {
        usage,
        budget: { spent: { tokens: 110, cost: 0.3, tasks: 4 } },
        children: [
          { capability: "flaky", attempts: 2, usage: { ...usage, cost: 0.1 }, budget: { limit: { tokens: 500 } } },
          { capability: "after", followsOn: true },
        ],
      },
    ]);
    expect(budgets.map(({ name }) => name)).toEqual(["monday", id, tasks[1].id]);
    for (const other of [traceId, tasks[2].id]) expect((await caller.trace(other)).tree[0].taskId).toBe(id);

    const newest = await caller.trace(id, { limit: 2 });
    expect([newest.truncated, newest.tree.length, newest.tasks.length]).toEqual([true, 1, 4]);
    expect((await failureOf(caller.trace("unknown"))).reason).toBe("NOT_FOUND");
  });

  test("has its steps, sleeps, questions and votes, while it waits and when it is over", async () => {
    const { caller, host, serve, nextQuestion } = await scene(
      { unused: { steps: { a: work("a") } } },
      {
        async author(_, task) {
          await task.step("draft", () => "text");
          await task.sleep(5);
          await task.ask("Publish\nit?", { key: "sign-off" });
          await host.decide("vote", null);
          await task.call("echo", 1, { key: "~mine/~done" });
        },
      },
    );
    await serve({ vote: () => "yes" }, { name: "a/b" });
    const handle = await caller.submit("author", null);
    const question = await nextQuestion();
    await untilState(handle, "waiting");
    expect(sketch(await caller.trace(handle.id)).slice(1)).toEqual([
      "├─ draft (step) succeeded",
      "├─ sleep 5ms succeeded",
      '└─ sign-off (question) waiting "Publish it?"; waits for a person',
    ]);
    await caller.answer(question.id, true);
    await handle.result();
    const trace = await caller.trace(handle.id);
    expect(sketch(trace).slice(3)).toEqual([
      '├─ sign-off (question) succeeded "Publish it?"; answered by tester',
      "├─ decide succeeded verdict: yes",
      "│  └─ a/b (vote) succeeded",
      '└─ "~mine/~done" (echo) succeeded',
    ]);
    expect([trace.tree[0].attempts, trace.tasks[0].attempts[0].outcome]).toEqual([1, "parked"]);
  });
});

describe("in a terminal", () => testTerminal(scene));

describe("the trace of a run", () => {
  test("has every step of the file with its state, and none of the run's own records", async () => {
    const steps = {
      first: work("first"),
      unwanted: work("x", { if: $("false") }),
      sum: { value: $("1 + 1") },
      called: work("bad", { fallback: work("instead") }),
      valued: work("bad", { fallback: { value: 0 } }),
      wrong: { value: $("1 / input"), continueOnError: true },
      none: work("x", { forEach: [] }),
      each: work($("item"), { forEach: ["a", "bad"], continueOnError: true }),
      loop: { repeat: { steps: { write: work("w") }, until: $("round == 2"), max: 3 } },
      inner: { call: "nested" },
      vote: { decide: "echo", input: "yes" },
      shared: work("s", { idempotencyKey: "once" }),
    };
    const ask = { ask: "Go on?", needs: Object.keys(steps) };
    const { caller, broken, nextQuestion } = await scene({
      flow: { steps: { ...steps, ask, last: { sleep: "1ms", needs: ["ask"] } } },
      nested: { steps: { deep: work("deep") } },
    });
    broken.add("bad");
    await caller.call("work", "s", { idempotencyKey: "once" });
    const run = await caller.submit("flow", 0);
    const question = await nextQuestion();
    const ended = [
      "├─ first (work) succeeded",
      "├─ unwanted (work) skipped",
      "├─ sum (value) succeeded",
      "├─ called (work) fell_back HANDLER_FAILED: bad is broken",
      "│  └─ fallback (work) succeeded",
      "├─ valued (work) fell_back HANDLER_FAILED: bad is broken",
      expect.stringMatching(/^├─ wrong \(value\) failed .*1 \/ input/),
      "├─ none (forEach work) succeeded 0 items",
      "├─ each (forEach work) failed 2 items: 1 succeeded, 1 failed",
      "│  ├─ each[0] (work) succeeded",
      "│  └─ each[1] (work) failed HANDLER_FAILED: bad is broken",
      "├─ loop (repeat) succeeded",
      "│  ├─ round 1 succeeded",
      "│  │  └─ write (work) succeeded",
      "│  └─ round 2 succeeded",
      "│     └─ write (work) succeeded",
      "├─ inner (nested) succeeded",
      "│  └─ deep (work) succeeded",
      "├─ vote (decide echo) succeeded verdict: yes",
      "│  └─ worker (echo) succeeded",
      "├─ shared (work) succeeded joined by its idempotency key",
    ];
    expect(sketch(await caller.trace(run.id)).slice(1)).toEqual([
      ...ended,
      '├─ ask (question) waiting "Go on?"; waits for a person',
      "└─ last (sleep) pending",
    ]);
    await caller.answer(question.id, true);
    await run.result();
    const trace = await caller.trace(run.id);
    expect(sketch(trace)).toEqual([
      "flow succeeded",
      ...ended,
      '├─ ask (question) succeeded "Go on?"; answered by tester',
      "└─ last (sleep 1ms) succeeded",
    ]);
    const times = { createdAt: expect.any(Date), endedAt: expect.any(Date) };
    expect(trace.tree[0].children[0]).toMatchObject({ name: "first", agent: "worker", attempts: 1, ...times });
  });

  test("shows an invalid ballot, a compensation that never became a task, and a reused decision", async () => {
    const steps = {
      vote: { decide: "vote", choices: ["yes", "no"], arbiter: { capability: "judge" } },
      book: work("book", { needs: ["vote"], compensate: { call: "echo", input: $("output.absent") } }),
      last: work("last", { needs: ["book"] }),
    };
    const { caller, broken } = await scene({ flow: { steps } }, { vote: () => "maybe", judge: () => "yes" });
    broken.add("last");
    const run = await caller.submit("flow", null);
    await failureOf(run.result());
    const lines = sketch(await caller.trace(run.id)).join("\n");
    expect(lines).toContain('worker (vote) succeeded INVALID_OUTPUT: it gave the verdict "maybe"');
    expect(lines).toContain("arbiter (judge) succeeded\n");
    expect(lines).toContain("compensate (echo) failed INVALID_ARGUMENT");

    broken.clear();
    const again = await caller.retry(run.id);
    await again.result();
    expect(sketch(await caller.trace(again.id))[1]).toBe("├─ vote (decide vote) succeeded reused; verdict: yes");
  });

  test("shows what was compensated and never run, and what its retry reused", async () => {
    const steps = {
      kept: work("kept"),
      undone: undoable("undone", { needs: ["kept"] }),
      stuck: undoable("stuck", { needs: ["undone"] }),
      each: work($("item"), { forEach: ["a", "b", "c"], concurrency: 1, needs: ["stuck"] }),
      last: work("last", { needs: ["each"] }),
    };
    const { caller, broken } = await scene({ flow: { steps } });
    broken.add("b").add("undo stuck");
    const run = await caller.submit("flow", null);
    await failureOf(run.result());
    expect(sketch(await caller.trace(run.id)).slice(1)).toEqual([
      "├─ kept (work) succeeded",
      "├─ undone (work) compensated",
      "│  └─ compensate (work) succeeded",
      "├─ stuck (work) succeeded",
      "│  └─ compensate (work) failed HANDLER_FAILED: undo stuck is broken",
      "├─ each (forEach work) failed 3 items: 1 succeeded, 1 failed",
      "│  ├─ each[0] (work) succeeded",
      "│  └─ each[1] (work) failed HANDLER_FAILED: b is broken",
      "└─ last (work) not_run",
    ]);

    broken.clear();
    const again = await caller.retry(run.id);
    await again.result();
    expect(sketch(await caller.trace(again.id))).toEqual([
      "flow succeeded",
      "├─ kept (work) succeeded reused",
      "├─ undone (work) succeeded",
      "├─ stuck (work) succeeded reused",
      "├─ each (forEach work) succeeded 3 items: 3 succeeded",
      "│  ├─ each[0] (work) succeeded reused",
      "│  ├─ each[1] (work) succeeded",
      "│  └─ each[2] (work) succeeded",
      "└─ last (work) succeeded",
    ]);
  });

  test("tells a forEach that was cut short from one that ended, and shows a check that fails", async () => {
    const each = work($("item"), { forEach: ["a", "b", "c"], concurrency: 1 });
    const checked = { steps: { a: work("a") }, checks: [{ that: $("false") }] };
    const { caller, hold, untilStarted } = await scene({ flow: { steps: { each } }, checked });
    hold("b");
    const run = await caller.submit("flow", null);
    await untilStarted("b");
    const eachOf = async () => (await caller.trace(run.id)).tree[0].children[0];
    expect(await eachOf()).toMatchObject({ state: "running", items: 3, endedAt: undefined, children: { length: 2 } });
    await run.cancel();
    await expect.poll(eachOf).toMatchObject({ state: "canceled", items: 3 });

    const { taskId } = await failureOf(caller.call("checked"));
    expect(sketch(await caller.trace(taskId)).at(-1)).toBe("└─ check failed REJECTED: the check `false` does not hold");
  });

  test("of over a page of items is a few lines with the failures, the same from history", async () => {
    const pick = (n, task) =>
      n % 500 === 499 ? Promise.reject(new PermanentError("no")) : spend({ cost: 0.01 }, task);
    const each = { call: "pick", forEach: $("input"), input: $("item"), concurrency: 100, continueOnError: true };
    const { mesh, namespace, caller, nextQuestion } = await scene(
      { flow: { steps: { each, ask: { ask: "Done?", needs: ["each"] } } } },
      { pick },
    );
    const run = await caller.submit(
      "flow",
      upTo(1100).map((_, n) => n),
    );
    const question = await nextQuestion();
    const live = await caller.trace(run.id);
    expect(sketch(live).slice(1, -1)).toEqual([
      "├─ each (forEach pick) failed 1100 items: 1098 succeeded, 2 failed",
      "│  ├─ each[0] (pick) succeeded",
      "│  ├─ each[499] (pick) failed HANDLER_FAILED: no",
      "│  ├─ each[999] (pick) failed HANDLER_FAILED: no",
      "│  └─ … 1097 more (pick) - 1097 succeeded",
    ]);
    expect(live.usage.cost).toBe(10.98);
    await caller.answer(question.id, true);
    await run.result();
    const search = { filter: { traceId: live.traceId, capability: "pick" }, limit: 1000 };
    const options = { principal: { namespace, identity: "tester" } };
    const fillsAPage = async () => (await mesh.hub.unary(HistoryService.method.searchTasks, search, options)).more;
    await expect.poll(fillsAPage).toBe(true);
    expect((await caller.trace(run.id)).tree[0].children[0]).toEqual(live.tree[0].children[0]);
  });
});
