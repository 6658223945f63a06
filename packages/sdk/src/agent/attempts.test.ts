import { defaultLimits, maxMessageBytes, ReachError, toPayload } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { Attempts } from "./attempts.ts";

function inHand(...fences) {
  const sent = [];
  const outlet = { writable: true, send: (frame) => sent.push(frame) };
  const attempts = new Attempts({ limits: defaultLimits }, () => outlet);
  const held = fences.map((fence) => attempts.add({ taskId: `task-${fence}`, fence }));
  const flush = () => attempts.flush() ?? sent.splice(0);
  return { attempts, held, outlet, flush };
}

const output = (json) => ({ case: "output", value: toPayload(json) });

test("an accept is left out when its result goes in the same frame", () => {
  const { held, flush } = inHand("quick", "slow");
  held[0].finish(output("1"));
  expect(flush()).toMatchObject([{ accepts: ["slow"], results: [{ fence: "quick", events: 0 }] }]);
  expect(flush()).toEqual([]);
});

test("a suspension is sent when the first wait begins and the last ends, and not if it is over within the turn", () => {
  const { held, flush } = inHand("a");
  const [first, second] = [held[0].suspend(() => {}), held[0].suspend(() => {})];
  expect(flush()).toMatchObject([{ suspensions: [{ suspended: true }] }]);
  first();
  expect(flush()).toEqual([]);
  second();
  expect(flush()).toMatchObject([{ suspensions: [{ suspended: false }] }]);
  held[0].suspend(() => {})();
  expect(flush()).toEqual([]);
});

test("a new stream is sent all that was not acknowledged", () => {
  const { attempts, held, flush } = inHand("settled", "ended", "waiting");
  for (const delta of [1, 2, 3]) held[1].addEvent("deltaJson", delta);
  held[0].finish(output("1"));
  held[1].finish(output("2"));
  held[2].suspend(() => {});
  flush();
  attempts.remove("settled");
  attempts.eventsKept("ended", 2);
  expect(attempts.introduce()).toEqual([
    { taskId: "task-ended", fence: "ended", suspended: false },
    { taskId: "task-waiting", fence: "waiting", suspended: true },
  ]);
  expect(flush()).toMatchObject([
    { accepts: ["waiting"], suspensions: [], events: [{ number: 3 }], results: [{ fence: "ended", events: 3 }] },
  ]);
});

test("while the stream is full the oldest events give way; the rest go in frames that fit, before their result", () => {
  const { attempts, held, outlet, flush } = inHand("talker");
  const { freeBytes } = attempts.eventBudget;
  outlet.writable = false;
  for (let n = 0; n < 100; n++) held[0].addEvent("deltaJson", "x".repeat(500_000));
  held[0].finish(output("1"));
  expect(flush()).toEqual([]);
  outlet.writable = true;
  const frames = flush();
  const fitting = Math.floor(freeBytes / 500_200);
  expect(frames.flatMap(({ events }) => events.map(({ number }) => number))).toEqual(
    [...Array(101).keys()].slice(-fitting),
  );
  expect(frames.filter((frame) => JSON.stringify(frame).length > maxMessageBytes)).toEqual([]);
  expect(frames.findIndex(({ results }) => results.length > 0)).toBe(frames.length - 1);
  attempts.remove("talker");
  expect(attempts.eventBudget.freeBytes).toBe(freeBytes);
});

test("an abort ends the waits and the signal, and nothing more is sent", () => {
  const { attempts, held, flush } = inHand("a");
  const reason = new ReachError("TIMED_OUT", "too slow");
  const interrupts = [];
  held[0].suspend((error) => interrupts.push(error));
  attempts.remove("a", reason);
  held[0].addEvent("deltaJson", 1);
  held[0].finish(output("1"));
  expect([interrupts, held[0].signal.reason, flush()]).toEqual([[reason], reason, []]);
  expect(() => held[0].suspend(() => {})).toThrow(reason);
});

test("usage is sent as a total when it has changed, and again on a new stream", () => {
  const { attempts, held, flush } = inHand("a");
  held[0].addUsage({ inputTokens: 1, cost: 0.5 });
  held[0].addUsage({ inputTokens: 2, outputTokens: 3 });
  const usages = [{ fence: "a", total: { inputTokens: 3n, outputTokens: 3n, cost: 0.5 } }];
  expect(flush()).toMatchObject([{ usages }]);
  held[0].addEvent("deltaJson", 1);
  expect(flush()).toMatchObject([{ usages: [] }]);
  attempts.introduce();
  expect(flush()).toMatchObject([{ usages }]);
});

test.each([{ cost: Number.NaN }, { cost: -1 }, { inputTokens: 1.5 }, { tokens: 1 }, undefined])(
  "usage %o is refused",
  (used) => {
    expect(() => inHand("a").held[0].addUsage(used)).toThrow(/task\.usage/);
  },
);

test("a handler lingers from its abort until it stops, unless that is within the turn", () => {
  const { attempts, held, flush } = inHand("prompt", "deaf");
  for (const attempt of held) attempt.working = true;
  flush();
  for (const { fence } of held) attempts.remove(fence, new ReachError("TIMED_OUT", "too slow"));
  held[0].working = false;
  expect(flush()).toEqual([{ lingering: 1 }]);
  attempts.introduce();
  expect(flush()).toEqual([{ lingering: 1 }]);
  held[1].working = false;
  expect(flush()).toEqual([{ lingering: 0 }]);
});

test("a handler is parked only when all that it waits for is stored, and one that never started is not released", () => {
  const { attempts, held, flush } = inHand("waiting", "unstarted", "running");
  held[2].started = true;
  held[0].suspend(() => {}, "stored");
  const resume = held[0].suspend(() => {}, undefined);
  attempts.beginParking();
  expect(flush()).toMatchObject([{ results: [] }]);
  resume();
  held[0].suspend(() => {}, "stored later");
  const parked = { case: "parked", value: { awaitedTaskIds: ["stored", "stored later"] } };
  expect(flush()).toMatchObject([{ results: [{ result: parked }] }]);
  attempts.releaseAll(new ReachError("CANCELED", "time is up"));
  expect(flush()[0].results.map(({ result }) => result.case)).toEqual(["unstarted", "released"]);
});
