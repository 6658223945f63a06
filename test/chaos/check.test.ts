// Each rule is shown logs that break it, beside the nearest logs that do not.
import { describe, expect, test } from "vitest";
import { check, rules } from "./check/check.mjs";
import { Evidence } from "./check/evidence.mjs";
import { summarize } from "./report.mjs";

/**
 * The entries of one job. A run is `[start, end, how, what the mesh's record calls it]`, and by default succeeds.
 * The last run gives the outcome, unless `outcome` does.
 */
function job(name, { runs = [[10, 20]], at = 0, storedAt = at + 1, by = "caller-1", outcome, ...options } = {}) {
  const id = `id-${name}`;
  const runName = (index) => `${name}#${index + 1}`;
  const ending = outcome ?? { run: runName(runs.length - 1) };
  const attempts = runs.map(([start, end, how = "succeed", recorded = how === "succeed" ? "succeeded" : "failed"]) => ({
    outcome: recorded,
    agent: "agent-1",
    startedAt: start,
    endedAt: end ?? start,
  }));
  return [
    { event: "sent", at, capability: "chaos.plain", ...options },
    { event: "stored", at: storedAt, id },
    ...runs.flatMap(([start, end, how = "succeed"], index) => [
      { event: "start", at: start, run: runName(index), id, attempt: index + 1, requestId: id },
      ...(end === undefined ? [] : [{ event: "end", at: end, run: runName(index), how }]),
    ]),
    { event: "outcome", at: 90_000, id, ...ending },
    { event: "audited", at: 99_000, ...ending },
    { event: "record", attempts },
  ].map((entry) => ({ job: name, by, ...entry }));
}

const without = (entries, ...events) => entries.filter(({ event }) => !events.includes(event));
/** Changes the last entry of its kind. */
function amend(entries, event, fields) {
  const index = entries.findLastIndex((entry) => entry.event === event);
  return entries.with(index, { ...entries[index], ...fields });
}
const fault = (target, from = 0, at = 500) => ({ event: "fault", target, from, at });
const frozen = fault("agent-1");
const report = (told, start = 30) =>
  amend(without(job("a/report", { runs: [[start, 40]] }), "sent", "stored", "outcome"), "start", { told });

function evidenceOf(entries) {
  const evidence = new Evidence();
  for (const { by, ...entry } of entries.flat(2)) evidence.add(entry, by);
  return evidence;
}

const shown = new Set();
function broken(...entries) {
  const found = [...new Set(check(evidenceOf(entries)).map(({ rule }) => rule))];
  for (const rule of found) shown.add(rule);
  return found;
}

describe("work ends", () => {
  test("an acknowledged task that the mesh does not know is lost, even after it gave an outcome", () => {
    expect(broken(job("a"))).toEqual([]);
    expect(broken(job("a", { runs: [], outcome: { reason: "NOT_FOUND" } }))).toEqual(["lost"]);
    expect(broken(amend(job("a"), "audited", { run: undefined, reason: "NOT_FOUND" }))).toEqual(["lost"]);
  });

  test("a task with no outcome, a caller left waiting and a task still listed are stuck", () => {
    expect(broken(without(job("a", { runs: [] }), "outcome", "audited"))).toEqual(["stuck"]);
    expect(broken(without(job("a"), "outcome"))).toEqual(["stuck"]);
    expect(broken(without(job("a"), "stored", "outcome"))).toEqual(["stuck"]);
    expect(broken({ event: "unfinished", id: "x", state: "queued" })).toEqual(["stuck"]);
  });

  test("a submit may be given up in an outage, and refused for nothing else", () => {
    const refused = (reason) => [job("a")[0], { event: "refused", job: "a", reason }];
    expect(broken(refused("UNAVAILABLE"))).toEqual([]);
    expect(broken(refused("QUEUE_FULL"))).toEqual(["just-refusal"]);
  });

  test("only a superseded handler is refused a child", () => {
    const parent = job("p", {
      runs: [
        [10, 20, "succeed", "lost"],
        [30, 40],
      ],
    });
    const refused = (run) => [job("c", { parent: "p" })[0], { event: "refused", job: "c", reason: "CANCELED", run }];
    expect(broken(frozen, parent, refused("p#1"))).toEqual([]);
    expect(broken(frozen, parent, refused("p#2"))).toEqual(["just-refusal"]);
  });

  test("a process that ends by itself, and a slot that never comes back, are violations", () => {
    expect(broken({ event: "crash", member: "router-1", how: "code 1" })).toEqual(["crash"]);
    expect(broken({ event: "no-slot", job: "a" })).toEqual(["capacity"]);
  });
});

describe("outcomes", () => {
  const twice = job("a", {
    runs: [
      [10, 20, "succeed", "lost"],
      [30, 40],
    ],
  });

  test("a handler's entries are neither doubled, missing nor changed", () => {
    const found = (...entries) => broken(job("a"), { event: "entries", job: "a", found: entries });
    expect(found("draft", "copy")).toEqual([]);
    for (const entries of [["draft", "draft", "copy"], ["copy"], ["draft"], ["draft", "a wrong copy"]]) {
      expect(found(...entries)).toEqual(["whole-lineage"]);
    }
  });

  test("everybody is told the same one", () => {
    expect(broken(frozen, twice)).toEqual([]);
    expect(broken(frozen, amend(twice, "audited", { run: "a#1" }))).toEqual(["one-outcome"]);
    expect(broken(job("a"), { event: "state", job: "a", state: "succeeded" })).toEqual([]);
    expect(broken(job("a"), { event: "state", job: "a", state: "canceled" })).toEqual(["one-outcome"]);
  });

  test("an output comes from a run of that task which had returned it", () => {
    expect(broken(job("a", { runs: [], outcome: { run: "none" } }))).toEqual(["real-run"]);
    expect(broken(job("a", { outcome: { run: "b#1" } }), job("b"))).toEqual(["real-run"]);
    expect(broken(job("a", { runs: [[10, 20, "throw"]] }))).toEqual(["real-run"]);
    expect(broken(amend(job("a"), "outcome", { at: 15 }))).toEqual(["real-run"]);
  });

  const thrown = [10, 20, "throw"];
  const lost = [10, undefined, "succeed", "lost"];
  const exactly = { delivery: "exactly_once" };
  test.each([
    ["HANDLER_FAILED", { runs: [thrown], run: "a#1", maxAttempts: 1 }, { maxAttempts: 2 }],
    ["HANDLER_FAILED", { runs: [[10, 20, "refuse"]], run: "a#1" }, { runs: [thrown] }],
    ["AGENT_LOST", { runs: [lost], delivery: "at_most_once" }, { delivery: "at_least_once" }],
    ["AGENT_LOST", { runs: [lost], maxAttempts: 1 }, exactly],
    ["OUTCOME_UNKNOWN", { runs: [lost], ...exactly }, { capability: "chaos.idempotent" }],
    ["OUTCOME_UNKNOWN", { runs: [lost], ...exactly }, { runs: [thrown] }],
    ["TIMED_OUT", { runs: [[10, 20, "succeed", "timed_out"]], timeoutMs: 5, maxAttempts: 1 }, { maxAttempts: 2 }],
    ["REJECTED", { runs: [[10, 20, "decline", "declined"]], delivery: "at_most_once" }, exactly],
    ["DEPENDENCY_FAILED", { runs: [], after: ["failed"] }, { after: ["succeeded"] }],
    ["CANCELED", { runs: [], parent: "failed" }, { parent: "succeeded" }],
  ])("%s needs its cause: %j, and not with %j", (reason, { run, ...just }, unjust) => {
    const failed = job("failed", {
      runs: [[10, 20, "refuse"]],
      outcome: { reason: "HANDLER_FAILED", run: "failed#1" },
    });
    const others = [frozen, failed, job("succeeded")];
    expect(broken(others, job("a", { ...just, outcome: { reason, run } }))).toEqual([]);
    expect(broken(others, job("a", { ...just, ...unjust, outcome: { reason, run } }))).toEqual(["just-failure"]);
  });

  test("no other reason has a cause", () => {
    for (const reason of ["INTERNAL", "NO_AGENT", "CANCELED"]) {
      expect(broken(job("a", { runs: [], outcome: { reason } }))).toEqual(["just-failure"]);
    }
  });
});

describe("delivery", () => {
  const afterLoss = [
    [10, undefined, "succeed", "lost"],
    [30, 40],
  ];
  const afterError = [
    [10, 20, "throw"],
    [30, 40],
  ];

  test("at most once never starts twice, whatever the fault", () => {
    expect(broken(frozen, job("a", { runs: afterLoss }))).toEqual([]);
    for (const runs of [afterLoss, afterError]) {
      expect(broken(frozen, job("a", { runs, delivery: "at_most_once" }))).toEqual(["at-most-once"]);
    }
  });

  test("exactly once starts again after an error, and after a loss only if the capability is idempotent", () => {
    const delivery = "exactly_once";
    expect(broken(job("a", { delivery, runs: afterError }))).toEqual([]);
    expect(broken(frozen, job("a", { delivery, runs: afterLoss, capability: "chaos.idempotent" }))).toEqual([]);
    expect(broken(frozen, job("a", { delivery, runs: afterLoss }))).toEqual(["exactly-once"]);
    const lateError = [
      [10, 35, "throw", "lost"],
      [30, 40],
    ];
    expect(broken(frozen, job("a", { delivery, runs: lateError }))).toEqual(["exactly-once"]);
  });

  test("every run has the same request id", () => {
    expect(broken(amend(job("a", { runs: afterError }), "start", { requestId: "other" }))).toEqual(["request-id"]);
  });

  test("attempts are numbered, recorded and bounded, and follow only one that asked for it", () => {
    const retried = job("a", { runs: afterError });
    expect(broken(amend(retried, "start", { attempt: 1 }))).toEqual(["attempts"]);
    expect(broken(amend(retried, "start", { attempt: 3 }))).toEqual(["attempts"]);
    const thrice = [[1, 2, "throw"], ...afterError];
    expect(broken(job("a", { runs: thrice, maxAttempts: 3 }))).toEqual([]);
    expect(broken(job("a", { runs: thrice, maxAttempts: 2 }))).toEqual(["attempts"]);
    for (const first of [
      [10, 20, "refuse"],
      [10, 20, "succeed"],
      [10, 35, "throw"],
    ]) {
      expect(broken(job("a", { runs: [first, [30, 40]] }))).toEqual(["attempts"]);
    }
  });

  test("an attempt is given up only for a fault that parted its own agent from the mesh at that time", () => {
    const lost = job("a", { runs: afterLoss });
    for (const target of ["agent-1", "agent-1>*", "router-2", "router-1>redis"]) {
      expect(broken(fault(target), lost)).toEqual([]);
    }
    for (const target of ["agent-2", "caller-1>*", "redis", "registry", "hub", "nats", "postgres", "router-1>nats"]) {
      expect(broken(fault(target), lost)).toEqual(["given-up"]);
    }
    expect(broken(fault("agent-1", 100, 200), fault("agent-1", -60_000, -50_000), lost)).toEqual(["given-up"]);
    expect(
      broken(
        frozen,
        job("a", {
          runs: [
            [10, 20, "succeed", "timed_out"],
            [30, 40],
          ],
        }),
      ),
    ).toEqual(["given-up"]);
  });

  test("a task may be handed back with no fault, but only if its handler had not started", () => {
    const released = job("a", {
      runs: [
        [10, 20, "succeed", "released"],
        [30, 40],
      ],
    });
    expect(broken(released.filter(({ run }) => run !== "a#1"))).toEqual([]);
    expect(broken(released)).toEqual(["given-up"]);
  });

  test("an idempotency key gives one task, flags the others, and refuses other input", () => {
    const first = job("a", { idempotencyKey: "a" });
    const second = without(job("a", { idempotencyKey: "a", by: "caller-2" }), "start", "end");
    const duplicate = amend(second, "stored", { duplicate: true });
    const contradicted = (reason) => ({ event: "contradicted", job: "a", reason });
    expect(broken(first, duplicate, contradicted("IDEMPOTENCY_CONFLICT"))).toEqual([]);
    expect(broken(first, amend(duplicate, "stored", { id: "other" }))).toEqual(["one-task"]);
    expect(broken(first, second)).toEqual(["idempotency"]);
    expect(broken(first, contradicted(undefined))).toEqual(["idempotency"]);
    expect(broken(amend(job("a"), "stored", { duplicate: true }))).toEqual(["idempotency"]);
  });

  test("nothing runs that nobody sent", () => {
    expect(broken(without(job("a"), "sent"))).toEqual(["unasked"]);
    expect(broken(job("a"), report({ run: "a#1" }))).toEqual(["unasked"]);
  });
});

describe("order", () => {
  const keyed = (name, at, runs, more) => job(name, { orderingKey: "k", at, storedAt: at + 3, runs, ...more });

  test("a caller's tasks on a key run in the order of sending, even unacknowledged", () => {
    expect(broken(keyed("a", 0, [[10, 20]]), keyed("b", 1, [[21, 30]]))).toEqual([]);
    expect(broken(keyed("a", 0, [[21, 30]]), keyed("b", 1, [[10, 20]]))).toEqual(["key-order"]);
    expect(broken(keyed("a", 0, [[21, 30]]), keyed("b", 1, [[10, 20]], { orderingKey: "other" }))).toEqual([]);
  });

  test("another caller's task is behind only what was acknowledged before it was sent", () => {
    const by = "caller-2";
    expect(broken(keyed("a", 0, [[21, 30]]), keyed("b", 2, [[10, 20]], { by }))).toEqual([]);
    expect(broken(keyed("a", 0, [[21, 30]]), keyed("b", 4, [[10, 20]], { by }))).toEqual(["key-order"]);
  });

  test("a task holds its key from its first start to its last end, through its backoffs", () => {
    const between = keyed("b", 1, [[22, 28]], { by: "caller-2" });
    expect(broken(keyed("a", 0, [[10, 25]]), between)).toEqual(["one-at-a-time"]);
    expect(
      broken(
        keyed("a", 0, [
          [10, 20, "throw"],
          [30, 40],
        ]),
        between,
      ),
    ).toEqual(["one-at-a-time"]);
  });

  test("a superseded run may go on, or even start, after its key has passed on; the deciding run never", () => {
    const next = keyed("b", 1, [[50, 60]]);
    expect(
      broken(
        frozen,
        keyed("a", 0, [
          [10, 70, "succeed", "lost"],
          [30, 40],
        ]),
        next,
      ),
    ).toEqual([]);
    expect(
      broken(
        frozen,
        keyed("a", 0, [
          [55, 70, "succeed", "lost"],
          [30, 40],
        ]),
        next,
      ),
    ).toEqual([]);
    expect(broken(frozen, keyed("a", 0, [[10, 70, "succeed", "lost"]]), next)).toEqual(["key-order", "one-at-a-time"]);
  });

  test("a superseded run that started too early still counts against its task", () => {
    const early = keyed("b", 1, [
      [15, 16, "succeed", "lost"],
      [50, 60],
    ]);
    expect(broken(frozen, keyed("a", 0, [[10, 20]]), early)).toEqual(["key-order", "one-at-a-time"]);
  });

  test("a dependent starts only after its dependencies have succeeded", () => {
    const dependent = (start) => job("b", { after: ["a"], runs: [[start, 40]] });
    expect(broken(job("a"), dependent(21))).toEqual([]);
    expect(broken(job("a"), dependent(19))).toEqual(["dependencies"]);
    const failed = job("a", { runs: [[10, 20, "refuse"]], outcome: { reason: "HANDLER_FAILED", run: "a#1" } });
    expect(broken(failed, dependent(21))).toEqual(["dependencies"]);
  });

  test("onComplete runs, after its task, with that task's outcome", () => {
    const a = job("a", { onComplete: "chaos.report" });
    expect(broken(a, report({ run: "a#1" }))).toEqual([]);
    expect(broken(a)).toEqual(["lost"]);
    expect(broken(a, report({ run: "a#1" }, 15))).toEqual(["on-complete"]);
    expect(broken(a, report({ reason: "CANCELED" }))).toEqual(["one-outcome"]);
  });

  test("a delay is kept", () => {
    expect(broken(job("a", { delayMs: 300, runs: [[300, 310]] }))).toEqual([]);
    expect(broken(job("a", { delayMs: 300, runs: [[150, 310]] }))).toEqual(["delay"]);
  });
});

describe("limits", () => {
  const many = (count, capability, at, start, end = start + 10) =>
    Array.from({ length: count }, (_, index) =>
      job(`${capability}.${at}.${start}.${index}`, { capability, at, runs: [[start, end]] }),
    );

  test("current runs stay within a concurrency limit", () => {
    const full = many(3, "chaos.narrow", 0, 10, 20);
    expect(broken(full, many(3, "chaos.narrow", 0, 21))).toEqual([]);
    expect(broken(full, many(1, "chaos.narrow", 0, 19))).toEqual(["concurrency"]);
    const extra = (...first) => job("a", { capability: "chaos.narrow", runs: [first, [30, 40]] });
    expect(broken(frozen, full, extra(5, 25, "throw", "lost"))).toEqual([]);
    expect(broken(frozen, full, extra(5, 25, "throw"))).toEqual(["concurrency"]);
  });

  test("no period holds more starts than the rate limit, wherever it begins", () => {
    const full = many(20, "chaos.paced", 900, 910);
    expect(broken(full, many(20, "chaos.paced", 900, 1_905))).toEqual([]);
    expect(broken(full, many(1, "chaos.paced", 1_000, 1_800))).toEqual(["rate"]);
    expect(broken(full, many(21, "chaos.paced", 900, 2_500))).toEqual(["rate"]);
  });

  test("starts that a frozen agent logs together pass, if they can have been granted apart", () => {
    expect(broken(many(60, "chaos.paced", 0, 2_500))).toEqual([]);
    expect(broken(many(61, "chaos.paced", 0, 2_500))).toEqual(["rate"]);
  });

  test("retries count as starts, and a shared limit counts all its capabilities", () => {
    const retried = job("a", {
      capability: "chaos.paced",
      runs: [
        [10, 20, "throw"],
        [30, 40],
      ],
    });
    expect(broken(retried, many(18, "chaos.paced", 0, 10))).toEqual([]);
    expect(broken(retried, many(19, "chaos.paced", 0, 10))).toEqual(["rate"]);
    expect(broken(many(27, "chaos.chat", 0, 10), many(3, "chaos.embed", 0, 10))).toEqual([]);
    expect(broken(many(27, "chaos.chat", 0, 10), many(4, "chaos.embed", 0, 10))).toEqual(["rate"]);
  });

  test("nothing starts while more than a period's tokens are known to be owed", () => {
    const spender = amend(amend(job("a", { capability: "chaos.write" }), "start", { tokens: 3_000 }), "outcome", {
      at: 25,
    });
    const next = (at, start) => amend(many(1, "chaos.review", at, start)[0], "start", { tokens: 1 });
    expect(broken(spender, next(30, 2_010))).toEqual([]);
    expect(broken(spender, next(30, 1_900))).toEqual(["tokens"]);
    expect(broken(spender, next(15, 1_900))).toEqual([]);
  });
});

describe("trees", () => {
  const lostOnce = job("t", {
    waits: true,
    runs: [
      [10, 20, "succeed", "lost"],
      [30, 40],
    ],
  });
  const ran = (run) => ({ event: "step", job: "t", key: "brief", run });
  const gave = (from) => ({ event: "recorded", job: "t", key: "brief", from });

  test("a step may run again until it is recorded, and then gives one result", () => {
    expect(broken(frozen, lostOnce, ran("t#1"), gave("t#1"), gave("t#1"))).toEqual([]);
    expect(broken(frozen, lostOnce, ran("t#1"), ran("t#2"), gave("t#2"))).toEqual([]);
    expect(broken(frozen, lostOnce, ran("t#1"), gave("t#1"), ran("t#2"))).toEqual(["step-once"]);
    expect(broken(frozen, lostOnce, gave("t#1"), gave("t#2"))).toEqual(["step-once"]);
  });

  const flow = (used) => job("w", { waits: true, parts: ["a"], runs: [], outcome: { parts: { a: used } } });

  test("a workflow's output is made of its steps' outcomes", () => {
    const step = job("w/a", { parent: "w" });
    expect(broken(flow("w/a#1"), step)).toEqual([]);
    expect(broken(flow("w/a#2"), step)).toEqual(["whole-tree"]);
    expect(broken(flow("w/a#1"))).toEqual(["whole-tree"]);
  });

  const rerunStep = job("w/a", {
    parent: "w",
    runs: [
      [10, 20, "succeed", "lost"],
      [30, 40],
    ],
  });

  test("a workflow's step does not run again once its result is used", () => {
    expect(broken(frozen, flow("w/a#2"), rerunStep)).toEqual([]);
    expect(broken(frozen, flow("w/a#1"), rerunStep)).toEqual(["step-once", "whole-tree"]);
  });

  test("with no fault, only a handler that has waited for a while is parked", () => {
    const parked = (waits, ms) =>
      job("t", {
        waits,
        runs: [
          [10, 10 + ms, "succeed", "parked"],
          [2_000, 2_010],
        ],
      });
    expect(broken(parked(true, 600))).toEqual([]);
    expect(broken(parked(true, 10))).toEqual(["given-up"]);
    expect(broken(parked(undefined, 600))).toEqual(["given-up"]);
  });

  test("the summary counts lost trees, doubled children and repeated steps", () => {
    const figures = (...entries) => {
      const evidence = evidenceOf(entries);
      const { trees, lostTrees, doubledChildren, repeatedSteps } = summarize(evidence, check(evidence));
      return [trees, lostTrees, doubledChildren, repeatedSteps];
    };
    const child = job("t/0", { parent: "t" });
    expect(figures(frozen, lostOnce, child)).toEqual([1, 0, 0, 0]);
    expect(figures(frozen, lostOnce, amend(child, "audited", { reason: "NOT_FOUND" }))).toEqual([1, 1, 0, 0]);
    expect(figures(frozen, lostOnce, amend(child, "stored", { id: "another" }))).toEqual([1, 0, 1, 0]);
    expect(figures(frozen, lostOnce, ran("t#1"), gave("t#1"), ran("t#2"))).toEqual([1, 0, 0, 1]);
  });
});

test.each(["redis", "nats", "postgres"])("a failover of %s excuses no lost task and no lost attempt", (server) => {
  const failover = { ...fault(server), kind: `failover-${server}` };
  const retried = job("a", {
    runs: [
      [10, 20, "succeed", "lost"],
      [30, 40],
    ],
  });
  expect(broken(failover, retried)).toEqual(["given-up"]);
  expect(broken(failover, amend(job("a"), "audited", { run: undefined, reason: "NOT_FOUND" }))).toEqual(["lost"]);
});

describe("streams", () => {
  const watched = (numbers) => [
    job("a", { deltas: 4 }),
    { event: "streamed", job: "a", at: 900, attempts: { 1: numbers } },
  ];
  const ofNats = (kind, from, at) => ({ ...fault("nats", from, at), kind });
  const failover = ofNats("failover-nats");

  test("each delta comes once and in order, or a gap says that it was missed", () => {
    for (const whole of [
      [1, 2, 3, 4],
      [1, -2, 4],
      [1, -3],
    ])
      expect(broken(failover, watched(whole))).toEqual([]);
    for (const wrong of [[1, 2, 2, 3, 4], [1, 3, 4], [2, 1, 3, 4], [1, 2, 3], [1, -1, 4], undefined]) {
      expect(broken(failover, watched(wrong))).toEqual(["whole-stream"]);
    }
  });

  test("a gap needs a fault between a router and NATS, while the task was watched", () => {
    const gap = watched([1, -2, 4]);
    for (const cause of [failover, fault("router-1>nats"), { ...fault("router-1"), kind: "freeze-router" }]) {
      expect(broken(cause, gap)).toEqual([]);
    }
    const others = [fault("redis"), fault("postgres"), fault("router-1"), ofNats("failover-nats", 1_000, 2_000)];
    expect(broken(others, gap)).toEqual(["just-gap"]);
  });

  const hearing = (heard) => [
    job("a"),
    { event: "notices", job: "a", from: 100, at: 900, published: [1, 3], unsure: [2], heard },
  ];

  test("through a failover a subscriber hears each acknowledged notice once and in order, and any other once or never", () => {
    for (const heard of [
      [1, 3],
      [1, 2, 3],
      [1, 3, 2],
    ])
      expect(broken(failover, hearing(heard))).toEqual([]);
    for (const heard of [[1], [3, 1], [1, 1, 3], [1, 2, 3, 2], [1, 3, 4]]) {
      expect(broken(failover, hearing(heard))).toEqual(["every-notice"]);
    }
  });

  test("a stream that is deleted meanwhile may lose or repeat a notice, and reorder none", () => {
    for (const heard of [[3], [1, 1, 3]]) {
      expect(broken(ofNats("wipe-stream"), hearing(heard))).toEqual([]);
      expect(broken(ofNats("wipe-stream", 0, 50), hearing(heard))).toEqual(["every-notice"]);
    }
    expect(broken(ofNats("wipe-stream"), hearing([3, 1]))).toEqual(["every-notice"]);
  });
});

describe("a rolling restart", () => {
  const rolling = { event: "began", leaseMs: 4_000, rolling: true };
  const restart = (target) => ({ event: "restart", target, from: 0, at: 500 });
  const retried = (how, recorded) =>
    job("a", {
      runs: [
        [10, 20, how, recorded],
        [30, 40],
      ],
    });

  test.each(
    Object.entries({
      "a submit that is given up": [job("a")[0], { event: "refused", job: "a", reason: "UNAVAILABLE" }],
      "another call that fails": [job("a"), { event: "error", job: "a", what: "a cancel", reason: "UNAVAILABLE" }],
      "a repeat that is given up": [job("a"), { event: "contradicted", job: "a", reason: "UNAVAILABLE" }],
      "a call that finds no agent": without(job("a", { runs: [], outcome: { reason: "NO_AGENT" } }), "stored"),
      "an attempt that fails with no handler's throw": amend(job("a"), "record", { attempts: [{ outcome: "failed" }] }),
      "a gap": [
        fault("nats"),
        job("a", { deltas: 2 }),
        { event: "streamed", job: "a", at: 900, attempts: { 1: [-1, 2] } },
      ],
    }),
  )("is noticed by %s, which a fault may cause", (_, entries) => {
    expect(broken(entries)).toEqual([]);
    expect(broken(rolling, entries)).toEqual(["noticed"]);
  });

  test("excuses no attempt that is lost or handed back, and is not blamed for a handler's own error", () => {
    expect(broken(rolling, restart("router-1"), retried("throw"))).toEqual([]);
    for (const recorded of ["lost", "released", "parked"]) {
      expect(broken(rolling, restart("router-1"), retried("succeed", recorded))).toEqual(["given-up"]);
    }
  });

  test("of an orchestrator may park a workflow's run", () => {
    const attempts = [{ outcome: "parked", startedAt: 10, endedAt: 20 }, { outcome: "succeeded" }];
    const run = amend(job("w", { runs: [], parts: [], outcome: { parts: {} } }), "record", { attempts });
    expect(broken(rolling, restart("orchestrator-1"), run)).toEqual([]);
    expect(broken(rolling, restart("router-1"), run)).toEqual(["given-up"]);
  });
});

test("the tests above have made every rule fail", () => {
  expect([...shown].sort()).toEqual(Object.keys(rules).sort());
});
