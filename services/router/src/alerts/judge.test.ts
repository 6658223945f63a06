import { defaultLimits } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { judge } from "./judge.ts";

const minute = 60_000;
const obstacle = { reason: "slot", message: "all slots are busy", nextStep: "start more" };
const healthy = {
  capability: "work",
  forgotten: false,
  queued: 0,
  obstacle,
  served: true,
  registryAnswers: true,
  signs: {},
};

/** Looks every 15 s through spells of `[minutes, facts]`, on the default settings. Gives what was told, and when. */
function run(...spells) {
  let [watches, now] = [{}, 0];
  const told = [];
  const alerts = [];
  for (const [minutes, given] of spells) {
    for (const end = now + minutes * minute; now < end; now += 15_000) {
      const facts = { ...healthy, now, ...(typeof given === "function" ? given(now) : given) };
      const judged = judge(watches, facts, defaultLimits);
      watches = JSON.parse(JSON.stringify(judged.watches));
      told.push(...judged.turns.map(({ kind, status }) => `${now / minute} ${kind} ${status}`));
      alerts.push(...judged.turns.map(({ alert }) => alert));
    }
  }
  return { told, alerts, watches };
}

const sign = { at: 0, taskId: "t", message: "HANDLER_FAILED: down" };
const sums = (given) => ({ succeeded: 0, failed: 0, unfound: 0, attempts: 0, p95Ms: 0, ...given });
const failing = (failed, of = 100) => ({ signs: { failures: sign }, sums: sums({ failed, succeeded: of - failed }) });
const slow = (p95Ms, attempts = 100) => ({ signs: { latency: sign }, sums: sums({ p95Ms, attempts }) });
const stall = { taskId: "t", queuedAt: 0, count: 3, obstacle };
const gaveUp = (at, passedOver = false) => ({ served: passedOver, signs: { no_agent: { ...sign, at, passedOver } } });
const troubles = [
  ["failures", failing(6), 1],
  ["latency", slow(5 * minute + 1), 1],
  ["backlog", { queued: 1001 }, 1],
  ["no_agent", { served: false, queued: 1 }, 5],
  ["untaken", { queued: 3, stall }, 0],
];

test.each(troubles)("%s fires once, clears once, leaves nothing, and can fire again", (kind, trouble, after) => {
  expect(run([30, trouble], [10, {}])).toMatchObject({ told: [`${after} ${kind} firing`, `31 ${kind} cleared`] });
  expect(run([30, trouble], [10, {}]).watches).toEqual({});
  expect(run([30, trouble], [10, {}], [10, trouble]).told[2]).toBe(`${40 + after} ${kind} firing`);
});

test.each(troubles)("%s clears at once when it is switched off, or its capability forgotten", (kind, trouble) => {
  const field = { latency: "p95", no_agent: "noAgent" }[kind] ?? kind;
  for (const end of [{ policy: { alerts: false } }, { policy: { alerts: { [field]: false } } }, { forgotten: true }]) {
    expect(run([10, trouble], [10, { ...trouble, ...end }]).told.slice(1)).toEqual([`10 ${kind} cleared`]);
  }
});

test.each([
  ["a measure at its threshold", failing(5), slow(5 * minute), { queued: 1000 }],
  ["too few tasks", failing(19, 19), slow(60 * minute, 19)],
  ["a p95 that no attempt reached", { ...slow(6 * minute), signs: {} }],
  ["a pause", { served: false, queued: 5000, stall, obstacle: { ...obstacle, reason: "paused" } }],
  [
    "a policy's higher threshold",
    { ...failing(10), queued: 5000, policy: { alerts: { failures: 10, backlog: 5000 } } },
  ],
  ["one call that gave up", gaveUp(0)],
  ["no agent and no work", { served: false }],
])("nothing fires for %s", (_, ...all) => {
  for (const facts of all) expect(run([30, facts]).told).toEqual([]);
});

test("a burst that ends within the hold fires nothing", () => {
  expect(run([1, { queued: 50_000 }], [0.25, {}], [1, { queued: 50_000 }], [1, {}]).told).toEqual([]);
});

test("a measure that hovers at its threshold fires once, and clears after a whole window under it", () => {
  const hovering = Array.from({ length: 10 }, (_, n) => [3, failing(n % 2 === 0 ? 6 : 4)]);
  expect(run(...hovering, [10, failing(4)]).told).toEqual(["1 failures firing", "32 failures cleared"]);
});

test("failures stay open while the few tasks that still come all fail", () => {
  expect(run([5, failing(50)], [30, failing(2, 2)]).told).toEqual(["1 failures firing"]);
});

test("what cannot be measured neither fires nor clears", () => {
  const noHub = { signs: { failures: sign } };
  expect(run([0.5, failing(50)], [30, noHub]).told).toEqual([]);
  expect(run([5, failing(50)], [0.5, failing(0)], [29.5, noHub], [5, failing(0)]).told[1]).toBe("36 failures cleared");
  const waiting = { served: false, queued: 1 };
  expect(run([30, { ...waiting, registryAnswers: false }]).told).toEqual([]);
  expect(run([10, waiting], [30, { registryAnswers: false }]).told).toEqual(["5 no_agent firing"]);
});

test("calls that keep giving up fire no_agent, which the agent's return clears, and never failures", () => {
  const each = (passedOver) => (now) => gaveUp(now - (now % (2 * minute)), passedOver);
  const back = {
    signs: { ...gaveUp(10 * minute).signs, failures: sign },
    sums: sums({ failed: 91, unfound: 90, succeeded: 99 }),
  };
  expect(run([10, each(false)], [5, back]).told).toEqual(["6 no_agent firing", "11 no_agent cleared"]);
  expect(run([10, each(true)], [10, gaveUp(10 * minute, true)]).told).toEqual([
    "6 no_agent firing",
    "16.25 no_agent cleared",
  ]);
});

test("calls to unregistered names fire no_agent, and one alone does not; their end or the name's agent clears it", () => {
  const asked = (at, served = false) => ({
    capability: "reach.other",
    forgotten: true,
    served,
    signs: { no_agent: { at, taskId: "", askedFor: `wrok${"k".repeat(200)}` } },
  });
  expect(run([30, asked(0)]).told).toEqual([]);
  const { told, alerts } = run([7, (now) => asked(now)], [10, asked(7 * minute)]);
  expect(told).toEqual(["5 no_agent firing", "13.25 no_agent cleared"]);
  expect(alerts[0].message).toMatch(/for 5 min, .*; the latest for "wrok{74}\.\.\."$/);
  expect(run([7, (now) => asked(now)], [10, asked(7 * minute, true)]).told[1]).toBe("8 no_agent cleared");
});

test("tasks that run out of time behind busy agents are failures", () => {
  expect(run([5, { signs: { failures: sign }, sums: sums({ failed: 50, unfound: 50 }) }]).told).toEqual([
    "1 failures firing",
  ]);
});

test("one outage has one name, and what it held back fires if it outlasts it", () => {
  const gone = { served: false, queued: 5000 };
  expect(
    run([15, gone], [15, { ...gone, stall }], [5, { queued: 5000, stall }], [5, { queued: 3, stall }]).told,
  ).toEqual([
    "5 no_agent firing",
    "31 no_agent cleared",
    "31 backlog firing",
    "36 backlog cleared",
    "36 untaken firing",
  ]);
  const timingOut = {
    signs: { failures: sign, latency: sign },
    sums: sums({ failed: 50, attempts: 50, p95Ms: 9 * minute }),
  };
  expect(run([30, timingOut]).told).toEqual(["1 failures firing"]);
  expect(run([5, { ...gone, policy: { alerts: { noAgent: false } } }]).told).toEqual(["1 backlog firing"]);
});

test("a message gives the value and the rule, and its next step names a task", () => {
  const [fired, cleared] = run([5, failing(1, 3 * 4)], [5, failing(7, 21)], [5, failing(1)]).alerts;
  expect(fired).toMatchObject({
    value: 1 / 3,
    threshold: 0.05,
    message:
      '7 of 21 tasks of "work" failed in the last 5 min (33.3%), where the threshold is 5%; the latest with HANDLER_FAILED: down',
    nextStep: expect.stringContaining("reach why t"),
    taskId: "t",
  });
  expect(cleared).toMatchObject({ firedAt: fired.firedAt, value: 0.01, nextStep: "" });
});
