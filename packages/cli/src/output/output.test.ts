import { ReachError } from "@agent-reach/protocol";
import { JsonText } from "@agent-reach/sdk/verbatim";
import fc from "fast-check";
import { expect, test } from "vitest";
import { describeChoice } from "./choice.ts";
import { EventLines } from "./events.ts";
import { describeFailure } from "./failure.ts";
import { toJson, toJsonLine } from "./json.ts";
import { printableJson } from "./printable.ts";
import { describeProfiles } from "./profiles.ts";
import { excerpt, nameList, table } from "./table.ts";
import { formatDeadline, formatDuration } from "./times.ts";

test("columns line up when characters take two cells, or none", () => {
  const rows = [
    ["NAME", "N"],
    ["翻译员", 0],
    ["e\u0301👍", undefined],
  ];
  expect(table(rows).split("\n")).toEqual(["NAME    N", "翻译员  0", "e\u0301👍     -"]);
});

test("a cell can neither start a line nor steer the terminal", () => {
  expect(table([["a\nb\r\u001b[2J\u009b\u202e\u2028"]])).toBe("a\\nb\\r\\u001b[2J\\u009b\\u202e\\u2028");
});

test("an excerpt cuts between characters", () => {
  expect(excerpt("👍👍👍👍", 3)).toBe("👍👍…");
  expect(excerpt("a\n  b", 3)).toBe("a b");
});

test("an error shows its code, details and causes, and its lines cannot pass for ours", () => {
  const cause = new ReachError("HANDLER_FAILED", "one\nreach: \u001b[0mtwo", { code: "E1", details: { n: 1 } });
  expect(describeFailure(new ReachError("TIMED_OUT", "late", { cause })).split("\n")).toEqual([
    "TIMED_OUT: late",
    "  caused by HANDLER_FAILED: one",
    "  | reach: \\u001b[0mtwo",
    "  code: E1",
    '  details: {"n":1}',
  ]);
});

test("a failure that a chain of handlers passed on is told once", () => {
  const passOn = (cause) => new ReachError("HANDLER_FAILED", "a child task failed: round and round", { cause });
  const error = passOn(passOn(passOn(new ReachError("LOOP_DETECTED", "round and round"))));
  expect(describeFailure(error).split("\n")).toEqual([
    "HANDLER_FAILED: a child task failed: round and round",
    "  caused by LOOP_DETECTED: round and round",
  ]);
});

test("payloads are set into JSON as they are", () => {
  const value = { output: new JsonText("[\r\n  18446744073709551617, 1.0]"), absent: undefined, at: new Date(0) };
  expect(toJson(value)).toBe('{"output":[\r\n  18446744073709551617, 1.0],"at":"1970-01-01T00:00:00.000Z"}');
  expect(toJsonLine(value)).toBe('{"output":[18446744073709551617, 1.0],"at":"1970-01-01T00:00:00.000Z"}');
});

test("JSON keeps its value on one line and on a terminal", () => {
  const text = fc.string({ unit: fc.constantFrom("a", " ", "\n", "\\", '"', "\u007f", "\u009b", "\u2028", "\u202e") });
  const property = fc.property(fc.dictionary(text, fc.array(text)), (value) => {
    const spread = JSON.stringify(value, null, "\t").replaceAll("\n", "\r\n");
    const line = toJsonLine(new JsonText(spread));
    expect([line, printableJson(spread), toJson(value)].map((json) => JSON.parse(json))).toEqual([value, value, value]);
    expect(line).not.toMatch(/[\r\n]/);
    expect(printableJson(spread)).not.toMatch(/[\r\u007f\u009b\u2028\u202e]/);
  });
  fc.assert(property, { seed: 1 });
});

test("durations read as people say them", () => {
  const shown = [-5, 12, 1500, 59_999, 250_000, 11_100_000, 176_400_000].map(formatDuration);
  expect(shown).toEqual(["0ms", "12ms", "1.5s", "1m0s", "4m10s", "3h5m", "2d1h"]);
});

test("string deltas run together, and any other event starts a line", () => {
  const lines = new EventLines();
  const delta = (json) => ({ attempt: 1, type: "delta", data: new JsonText(json) });
  const events = [
    { attempt: 1, type: "state", data: { state: "running" } },
    delta('"one "'),
    delta('"two\\nsucceeded"'),
    delta("1.0"),
    { attempt: 1, type: "gap", data: { missed: 3 } },
    { attempt: 1, type: "state", data: { state: "succeeded", output: new JsonText("null") } },
  ];
  expect(
    events
      .map((event) => lines.next(event))
      .join("")
      .split("\n"),
  ).toEqual([
    "running    attempt 1",
    "delta      one two",
    "           succeeded",
    "delta      1.0",
    "gap        3 events are no longer kept",
    "succeeded  null",
    "",
  ]);
});

test("a name in a list cannot pass for two", () => {
  expect(nameList(["a b", "c, d", '"e', "甲，乙"])).toBe('a b, "c, d", "\\"e", "甲，乙"');
});

test.each([
  [400, "in 1s"],
  [3_599_000, "in 60m"],
  [86_399_000, "in 24h"],
  [30 * 86_400_000, "in 30d"],
  [-5000, "5s ago"],
])("a deadline %d ms from now is %s", (ms, said) => {
  expect(formatDeadline(new Date(ms), 0)).toBe(`${new Date(ms).toISOString()} (${said})`);
});

test("a choice says when it was made and which way its score runs, and a trivial one takes a line", () => {
  const one = {
    agent: "a",
    version: "1.0.0",
    instance: "i1",
    score: 0.123456,
    chosen: true,
    excluded: false,
    note: "",
  };
  const out = { agent: "b", version: "2.0.0", chosen: false, excluded: true, note: "no live\ninstance" };
  const choice = { strategy: "load", candidates: [one], omitted: 0 };
  expect(describeChoice(choice)).toBe("The only candidate now is a 1.0.0, instance i1 (load)");
  expect(describeChoice({ ...choice, candidates: [one, out], omitted: 3 }).split("\n")).toEqual([
    "The candidates as they stand now, by load (the lowest score wins):",
    "AGENT  VERSION  INSTANCE  SCORE   VERDICT   NOTE",
    "a      1.0.0    i1        0.1235  chosen    -",
    "b      2.0.0    -         -       excluded  no live\\ninstance",
    "and 3 more",
  ]);
  expect(describeChoice({ ...choice, strategy: "adaptive", at: new Date(0), candidates: [out] })).toMatch(
    /^The choice, as recorded at 1970-.*, by adaptive \(the highest score wins\):\n.*\nb .*excluded/,
  );
});

test("a profile shows its probes and pairings, and rounds no failure away", () => {
  const at = new Date(Date.now() + 3_600_000);
  const why = `${"the check is false for this output, ".repeat(3)}which has no text`;
  const profile = {
    ...{ capability: "clean", agent: "a", agentVersion: "1.0.0", verified: false, updatedAt: at },
    ...{ attempts: 412.6, successRate: 0.998, latencyMs: 1520, cost: 0.1 + 0.2, ratings: 2.96, feedback: 0.9 },
    probes: [{ probe: "smoke", passed: false, message: why, taskId: "t1", at }],
    pairings: [{ after: "fetcher", attempts: 0.04, successRate: 0, ratings: 0 }],
  };
  const lines = describeProfiles([profile]).replace(/ {2,}/g, "|").split("\n");
  expect(lines.filter((line) => line.startsWith("clean"))).toEqual([
    "clean|1.0.0|413|>99%|1.5s|0.3|0.90 from 3|no|just now",
    `clean|1.0.0|smoke|failed|just now|t1|${why}`,
    "clean|1.0.0|fetcher|0|0%|-|-|-",
  ]);
});
