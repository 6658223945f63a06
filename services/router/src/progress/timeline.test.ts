import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeEvents, encodeEvents } from "./log.ts";
import { Timeline } from "./timeline.ts";

const delta = (number) => ({ number, type: "delta", json: String(number) });
const shown = (events) =>
  events.map(({ attempt, state, json, missed }) => `${attempt}:${state ?? json ?? `gap of ${missed}`}`);

function replay(record, log, afterSeq = 0) {
  const timeline = new Timeline(afterSeq);
  for (const [attempt, number] of log) timeline.addLogged(record, attempt, delta(number));
  timeline.addRecord(record);
  return timeline.drain();
}

test("a task that succeeds at once is numbered from 1 without a jump", () => {
  const events = replay({ state: "succeeded", attempts: [{ events: 2 }] }, [
    [1, 1],
    [1, 2],
  ]);
  expect(shown(events)).toEqual(["0:queued", "1:running", "1:1", "1:2", "1:succeeded"]);
  expect(events.map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5]);
});

test("events that the log lost are a gap, and a lost attempt's late ones are dropped", () => {
  const record = { state: "succeeded", attempts: [{ next: "waiting" }, { events: 5 }] };
  const log = [
    [1, 1],
    [2, 3],
    [1, 2],
  ];
  expect(shown(replay(record, log))).toEqual([
    "0:queued",
    "1:running",
    "1:1",
    "1:waiting",
    "2:running",
    "2:gap of 2",
    "2:3",
    "2:gap of 2",
    "2:succeeded",
  ]);
});

test("a task that is canceled between attempts ends after the wait", () => {
  const record = { state: "canceled", waitedFirst: true, attempts: [{ events: 0, next: "waiting" }] };
  expect(shown(replay(record, []))).toEqual(["0:waiting", "1:running", "1:waiting", "1:canceled"]);
});

test("a live event that does not follow on is left for the log", () => {
  const timeline = new Timeline(0);
  timeline.addRecord({ state: "queued", attempts: [] });
  expect([1, 1, 3].map((number) => timeline.addLive(1, delta(number)))).toEqual([true, true, false]);
  expect(timeline.addLive(2, delta(1))).toBe(false);
  expect(shown(timeline.drain())).toEqual(["0:queued", "1:running", "1:1"]);
});

test("resuming after any event gives exactly the rest, however often the log repeats itself", () => {
  const attempt = fc.record({ sent: fc.nat(4), counted: fc.boolean(), resent: fc.boolean() });
  const property = fc.property(fc.array(attempt, { minLength: 1, maxLength: 4 }), (attempts) => {
    const record = {
      state: "failed",
      attempts: attempts.map(({ sent, counted }, index) => ({
        events: counted ? sent : undefined,
        next: index < attempts.length - 1 ? "waiting" : undefined,
      })),
    };
    const log = attempts.flatMap(({ sent, resent }, index) => {
      const once = Array.from({ length: sent }, (_, n) => [index + 1, n + 1]);
      return resent ? [...once, ...once] : once;
    });
    const whole = replay(record, log);
    expect(whole.filter(({ type }) => type !== "state")).toHaveLength(
      attempts.reduce((sum, { sent }) => sum + sent, 0),
    );
    expect(whole.at(-1).state).toBe("failed");
    for (const [index, { seq }] of whole.entries()) expect(replay(record, log, seq)).toEqual(whole.slice(index + 1));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("events come out of the log as they went in, split to fit its messages", () => {
  const events = ['{\n"a": "翻译😀"}', `"${"\\\\".repeat(250_000)}"`, `"${"译".repeat(170_000)}"`, "1.0"].map(
    (json, index) => ({
      number: index + 1,
      type: index % 2 ? "delta" : "progress",
      json,
    }),
  );
  const bodies = encodeEvents(3, events, 0);
  expect(bodies).toHaveLength(2);
  expect(bodies.flatMap((body) => decodeEvents(body).events)).toEqual(events);
  expect(() => decodeEvents('{"v":2}\n')).toThrow("format 2");
});
