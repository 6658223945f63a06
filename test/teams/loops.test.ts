import { describe, expect, test } from "vitest";
import { upTo } from "../support/fault-scenes.ts";
import { runReach } from "../support/processes.ts";
import { failureOf, gate, useTwoRouters } from "../support/two-routers.ts";

const scene = useTwoRouters({ parkAfterMs: 200 });
const rootCause = (error) => (error.cause ? rootCause(error.cause) : error);
const apply = (mesh, ...documents) =>
  mesh.config.apply([{ name: "loops.yaml", text: documents.map((one) => JSON.stringify(one)).join("\n---\n") }]);

/** `ping` and `pong` hand each other what `next` makes of their input, for ever. */
async function rally(next = (input) => input, loops?) {
  const found = await scene();
  const runs = [];
  const player = (own, other) => ({
    [own]: async (input, task) => {
      if (!runs.includes(task.id)) runs.push(task.id);
      return task.call(other, await task.step("think", () => next(input, runs.length, found.host)));
    },
  });
  await Promise.all([
    found.serve(player("ping", "pong"), { name: "left", concurrency: 1 }),
    found.serve(player("pong", "ping"), { name: "right", concurrency: 1 }),
  ]);
  if (loops)
    await apply(found.caller, ...["ping", "pong"].map((capability) => ({ kind: "Policy", capability, loops })));
  return { ...found, runs };
}

async function firstOf(list) {
  await expect.poll(list).not.toEqual([]);
  return (await list())[0];
}
const firstFailed = (mesh, capability) =>
  firstOf(async () => (await mesh.tasks({ capability, state: "failed" })).tasks);
const openQuestion = (mesh) => firstOf(async () => (await mesh.questions()).questions);

describe("two agents that hand work back and forth", () => {
  test("are stopped at the third time, and reach why shows the loop", async () => {
    const { mesh, namespace, caller, runs } = await rally();
    const root = await caller.submit("ping", { ask: "your turn" });
    const error = rootCause(await failureOf(root.result()));
    expect(error).toMatchObject({ reason: "LOOP_DETECTED", retryable: false });
    expect(error.message).toContain(`after tasks ${runs[0]} and ${runs[2]}: ping → pong → ping → pong → ping;`);
    expect(runs).toHaveLength(4);
    expect(await caller.task(error.taskId).get()).toMatchObject({ state: "failed", attempts: [], hops: 4 });

    const path = [...runs, error.taskId];
    for (const id of [root.id, runs[2], error.taskId]) {
      expect((await caller.why(id)).steps.map((step) => step.id)).toEqual(path);
    }
    const { stdout } = await runReach(["why", root.id], {
      env: { REACH_URL: mesh.urls[0], REACH_NAMESPACE: namespace },
    });
    expect(stdout).toContain(`└─ ${error.taskId}  ping  failed`);
    expect(stdout).toMatch(/Why: .*LOOP_DETECTED.*ping → pong → ping → pong → ping/);
  });

  test("are stopped though case, spacing, timestamps and their context entry change", async () => {
    const { caller, runs } = await rally(async ({ ask }, turn, host) => {
      await host.context.write({ type: "partial_result", content: turn });
      return { sentAt: Date.now() + turn, ask: turn % 3 ? `${ask.toUpperCase()} ` : ask.toLowerCase() };
    });
    const error = await failureOf(caller.call("ping", { ask: "Your turn", sentAt: new Date().toISOString() }));
    expect([rootCause(error).reason, runs.length]).toEqual(["LOOP_DETECTED", 4]);
  });

  const reworded = (_, turn) =>
    `Could you please have one more look at the refund for the blue kettle${"!".repeat(turn)}`;

  test("meet the hop limit if their words change", async () => {
    const { caller, runs } = await rally(reworded);
    const root = await caller.submit("ping", reworded(null, 0));
    const error = rootCause(await failureOf(root.result()));
    expect([error.reason, runs.length]).toEqual(["HOP_LIMIT", 9]);
    expect(error.message).toContain(
      `hop 9 of a chain, and the limit is 8: ${Array(5).fill("ping → pong").join(" → ")};`,
    );
    expect((await caller.why(root.id)).steps).toHaveLength(10);
  });

  test("are stopped sooner under a policy's similarity", async () => {
    const { caller, runs } = await rally(reworded, { similarity: 0.9 });
    const { reason, message } = rootCause(await failureOf(caller.call("ping", reworded(null, 0))));
    expect([reason, runs.length]).toEqual(["LOOP_DETECTED", 4]);
    expect(message).toContain("much the same input");
  });

  test.each([
    ["inline", 400_000],
    ["by reference", 600_000],
  ])("are stopped with a large input %s, and not if its end differs", async (_, length) => {
    const { caller, serve } = await scene();
    await serve({
      same: (text, task) => task.call("same", text),
      shorter: (text, task) => (text.length > length - 3 ? task.call("shorter", text.slice(0, -1)) : "done"),
    });
    const text = "x".repeat(length);
    expect(rootCause(await failureOf(caller.call("same", text))).reason).toBe("LOOP_DETECTED");
    expect(await caller.call("shorter", text)).toBe("done");
  });
});

describe("a chain goes on", () => {
  test("through submits and batches, and through another connection", async () => {
    const { caller, serve } = await scene();
    await serve({
      a: async (input, task) => (await task.submit("b", input)).result(),
      b: async (input) => (await caller.submitMany([{ capability: "a", input }]))[0].result(),
    });
    expect(rootCause(await failureOf(caller.call("a", 1))).message).toContain(": a → b → a → b → a;");
  });

  test("through notices, where reach why finds the loop from a task that succeeded", async () => {
    const { caller, host, serve } = await scene();
    await serve({
      write: (draft) => host.publish("written", draft),
      review: (draft) => host.publish("reviewed", draft),
    });
    await caller.subscribe("written", ({ data }) => caller.submit("review", data));
    await host.subscribe("reviewed", ({ data }) => host.submit("write", data), { group: "writers" });
    const root = await caller.submit("write", "a draft", { labels: { pr: "7" } });
    const stopped = await firstFailed(caller, "write");
    const round = 'write → notice "written" → review → notice "reviewed"';
    expect(stopped.error.message).toContain(`: ${round} → ${round} → write;`);
    const { traceId } = await root.get();
    expect(stopped).toMatchObject({ error: { reason: "LOOP_DETECTED" }, hops: 4, labels: { pr: "7" }, traceId });
    expect(await caller.why(root.id)).toMatchObject({
      blocker: { id: stopped.id },
      message: expect.stringContaining(round),
    });
  });

  test("through subscribers that only publish, up to the hop limit", async () => {
    const { caller } = await scene();
    const refused = gate();
    let heard = 0;
    await caller.subscribe("echo", () => caller.publish("echo", ++heard), { onError: refused.open });
    await caller.publish("echo", 0);
    expect(await refused.opened).toMatchObject({ reason: "HOP_LIMIT" });
    expect(heard).toBe(9);
  });

  test("through onComplete, and ends though each failure calls it again", async () => {
    const { caller, serve } = await scene();
    let worked = 0;
    await serve({
      work: () => ++worked,
      again: async (_, task) =>
        (await task.submit("work", "all of it", { onComplete: "again" })).result().catch(() => 0),
    });
    await caller.submit("work", "all of it", { onComplete: "again" });
    expect(await firstFailed(caller, "again")).toMatchObject({ error: { reason: "HOP_LIMIT" }, hops: 9 });
    const { tasks } = await caller.tasks({ capability: "work", state: "failed" });
    expect([worked, ...tasks.map(({ error }) => error.reason)]).toEqual([2, ...Array(3).fill("LOOP_DETECTED")]);
  });

  test("until a task or a subscriber says detached", async () => {
    const { caller, host, serve } = await scene();
    const done = gate();
    let turns = 0;
    await serve({
      direct: () =>
        (++turns < 12 ? host.submit("direct", "same", { detached: true }) : host.publish("turn")).then(() => 0),
      heard: () => (++turns < 24 ? host.publish("turn") : done.open()),
    });
    await caller.subscribe("turn", () => caller.submit("heard", "same", { detached: true }));
    await caller.submit("direct", "same");
    await done.opened;
    expect((await caller.tasks({ state: "failed" })).tasks).toEqual([]);
  });
});

describe("a policy can send a loop", () => {
  test("to a person, who lets it go on and is asked again, then refuses", async () => {
    const { caller, join, runs } = await rally(undefined, { ask: { approvers: ["ops"] } });
    const ops = await join({ identity: "ops" });
    const root = await caller.submit("ping", "your turn");
    const first = await openQuestion(ops);
    expect(first.text).toContain("ping → pong → ping → pong → ping;");
    expect(runs).toHaveLength(4);
    // The handlers above it may not yet be on record as suspended.
    await expect
      .poll(() => caller.why(root.id))
      .toMatchObject({
        blocker: { id: first.id },
        message: expect.stringContaining("ping → pong"),
      });
    await ops.answer(first.id, true);

    const second = await openQuestion(ops);
    expect(runs).toHaveLength(8);
    await ops.answer(second.id, { approved: false, reason: "enough" });
    const error = await failureOf(root.result());
    expect(rootCause(error)).toMatchObject({ reason: "REJECTED", message: expect.stringContaining("enough") });
    expect((await caller.task(second.id).get()).error.reason).toBe("LOOP_DETECTED");
    expect((await caller.why(root.id)).blocker.id).toBe(second.id);
  });

  test("to a person, and it fails if nobody answers in time", async () => {
    const { caller } = await rally(undefined, { ask: { timeout: "50ms" } });
    const root = await caller.submit("ping", "your turn");
    expect(rootCause(await failureOf(root.result())).reason).toBe("TIMED_OUT");
    expect((await caller.why(root.id)).message).toContain("LOOP_DETECTED");
  });

  test.each([
    ["LOOP_DETECTED", (n) => n, 4],
    ["HOP_LIMIT", (n) => n + 1, 9],
  ])("to an arbiter, whose output the chain gets: %s", async (reason, next, ran) => {
    const { caller, serve, runs } = await rally(next, { arbiter: "judge" });
    await serve({ judge: (brief, task) => task.call("clerk", brief), clerk: (brief) => brief });
    const brief = await caller.call("ping", 0);
    expect(brief).toMatchObject({ reason, capability: ran % 2 ? "pong" : "ping", input: ran === 4 ? 0 : 9 });
    expect(brief.path.slice(0, -1)).toEqual(runs.map((id, at) => ({ id, capability: at % 2 ? "pong" : "ping" })));
    expect(runs).toHaveLength(ran);
  });

  test("to an arbiter only once: it fails if that hands the work back", async () => {
    const { caller, serve, runs } = await rally(undefined, { arbiter: "judge" });
    await serve({ judge: ({ capability, input }, task) => task.call(capability, input) });
    const { reason, message } = rootCause(await failureOf(caller.call("ping", 0)));
    expect([reason, runs.length]).toEqual(["LOOP_DETECTED", 4]);
    expect(message).toContain("ping → judge → ping;");
  });

  test("to an arbiter, and it fails if there is none of that name", async () => {
    const { caller } = await rally(undefined, { arbiter: "nobody" });
    const root = await caller.submit("ping", 0);
    expect(rootCause(await failureOf(root.result())).reason).toBe("UNKNOWN_CAPABILITY");
    expect((await caller.why(root.id)).message).toMatch(/LOOP_DETECTED.*its arbiter "nobody" gave no output/);
  });
});

describe("honest work passes", () => {
  test("fan-out and polling with one input, at any depth", async () => {
    const { caller, serve } = await scene();
    await serve({
      async tree(depth, task) {
        if (depth === 0) return 1;
        const leaves = await Promise.all(upTo(3).map(() => task.call("tree", depth - 1)));
        return leaves.reduce((a, b) => a + b);
      },
      status: () => "busy",
      async poll(job, task) {
        for (const _ of upTo(12)) await task.call("status", job);
        return "done";
      },
    });
    expect(await Promise.all([caller.call("tree", 3), caller.call("poll", "job")])).toEqual([27, "done"]);
  });

  test("paging by number or by time, even under a similarity", async () => {
    const { caller, serve } = await scene();
    const query = "every refund for a blue kettle that is still open";
    const hour = (n) => new Date(n * 3_600_000).toISOString();
    await serve({
      pages: ({ page }, task) => (page < 8 ? task.call("pages", { query, page: page + 1 }) : page),
      hours: ({ since }, task) =>
        since < hour(8) ? task.call("hours", { query, since: hour(new Date(since).getUTCHours() + 1) }) : since,
    });
    const loops = { similarity: 0.5 };
    await apply(caller, ...["pages", "hours"].map((capability) => ({ kind: "Policy", capability, loops })));
    const ends = [caller.call("pages", { query, page: 0 }), caller.call("hours", { query, since: hour(0) })];
    expect(await Promise.all(ends)).toEqual([8, hour(8)]);
  });

  test("a second visit that is retried, and replayed after parking", async () => {
    const { caller, serve } = await scene();
    const wake = gate();
    let second = "";
    await serve({
      async outer(input, task) {
        if (task.caller === "tester") return task.call("inner", input);
        second = task.id;
        if (task.attempt < 3) throw new Error("not yet");
        return task.call("slow");
      },
      inner: (input, task) => task.call("outer", input),
      slow: () => wake.opened,
    });
    const root = await caller.submit("outer", "same");
    const outcomes = async (id) => (id ? (await caller.task(id).get()).attempts.map(({ outcome }) => outcome) : []);
    await expect.poll(() => outcomes(root.id)).toContain("parked");
    await expect.poll(() => outcomes(second)).toEqual(["failed", "failed", "parked"]);
    wake.open("done");
    expect(await root.result()).toBe("done");
  });

  test("a workflow that repeats one call for more rounds than there are hops", async () => {
    const { caller, serve } = await scene();
    let asked = 0;
    await serve({ review: () => ++asked });
    const repeat = { steps: { ask: { call: "review", input: "same" } }, until: "steps.ask.output == 10", max: 10 };
    await apply(caller, { kind: "Workflow", name: "revise", steps: { rounds: { repeat } } });
    await caller.call("revise");
    expect(asked).toBe(10);
  });
});
