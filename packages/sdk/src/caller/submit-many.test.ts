import { frameBytes, ReachError } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { submitMany } from "./submit-many.ts";

const items = Array.from({ length: 100 }, (_, input) => ({ capability: "c", input }));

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
  return { start, counts };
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
