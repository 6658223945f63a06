import { frameBytes, ReachError } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { EarlyOutputs } from "./early-outputs.ts";
import { submitMany } from "./submit-many.ts";

const items = Array.from({ length: 100 }, (_, input) => ({ capability: "c", input }));
const inSeries = (send) => send(new EarlyOutputs(1));

/** Answers each task, of a frame's size, a turn later. */
function callerThat(answer) {
  const counts = { started: 0, inFlight: 0, most: 0 };
  const start = (_capability, input, _options, _task, stored, failed) => {
    counts.started++;
    counts.most = Math.max(counts.most, ++counts.inFlight);
    setImmediate(() => {
      counts.inFlight--;
      answer(input, stored, failed);
    });
    return frameBytes;
  };
  return { start, inSeries, counts };
}

test("it draws no more items than its window holds", async () => {
  const caller = callerThat((input, stored) => stored({ id: input }));
  expect(await submitMany(caller, items)).toEqual(items.map(({ input }) => ({ id: input })));
  expect(caller.counts.most).toBe(9);
});

test("once the mesh is found to be away, the rest fail unsent", async () => {
  const caller = callerThat((_input, _stored, failed) => failed(new ReachError("UNAVAILABLE", "away")));
  expect(await submitMany(caller, items)).toMatchObject(items.map(() => ({ reason: "UNAVAILABLE" })));
  expect(caller.counts.started).toBe(9);
});

test("what is not a list of items is refused", async () => {
  await expect(submitMany(callerThat(), items[0])).rejects.toThrow(/must be an array or another iterable/);
});

test("an item's option that is undefined leaves its default, and one that is null does not", async () => {
  const start = (_capability, _input, options, _task, stored) => {
    setImmediate(() => stored(options));
    return 1;
  };
  const item = { capability: "c", allow: undefined, priority: "high", context: null };
  const [sent] = await submitMany({ start, inSeries }, [item], {
    allow: ["search.*"],
    priority: "low",
    context: "entry",
  });
  expect(sent).toMatchObject({ allow: ["search.*"], priority: "high", context: null });
});

/** Stores each task a turn later, under its input as id, and lists what it was sent. */
function recordingCaller() {
  const sent = [];
  const start = (_capability, input, { dependsOn }, _task, stored) => {
    sent.push([input, ...(dependsOn ?? []).map((task) => task.id ?? task)].join(" "));
    setImmediate(() => stored({ id: `#${input}` }));
    return 1;
  };
  return { start, inSeries, sent };
}

const keyed = (key, rest = {}) => ({ capability: "c", input: key, key, ...rest });

test("an item that waits for another's id holds back the later ones on its ordering key, and no others", async () => {
  const caller = recordingCaller();
  const orderingKey = "k";
  const results = await submitMany(caller, [
    keyed("first", { orderingKey, dependsOn: ["last", "an-id"] }),
    keyed("second", { orderingKey }),
    keyed("last"),
    keyed("ahead", { orderingKey: "other", dependsOn: ["behind"] }),
    keyed("behind", { orderingKey: "other" }),
  ]);
  expect(caller.sent).toEqual(["last", "first #last an-id", "second"]);
  expect(results.slice(3)).toMatchObject([{ reason: "DEADLOCK" }, { reason: "DEADLOCK" }]);
});

test("a refusal passes down a long chain of items", async () => {
  const chain = Array.from({ length: 20_000 }, (_, n) => keyed(`k${n}`, { dependsOn: [`k${n + 1}`] }));
  const results = await submitMany(recordingCaller(), [...chain, keyed("k20000", { dependsOn: 7 })]);
  expect(results.at(-1).message).toMatch(/"dependsOn" of a task must be an array, not 7/);
  expect(new Set(results.slice(0, -1).map(({ reason }) => reason))).toEqual(new Set(["DEPENDENCY_FAILED"]));
  expect(results[0].cause).toBe(results.at(-1));
});

test("an idempotency key cannot be the default of every item", async () => {
  await expect(submitMany(recordingCaller(), items, { idempotencyKey: "k" })).rejects.toThrow(/has no option/);
});
