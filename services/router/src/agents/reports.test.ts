import { defaultLimits } from "@agent-reach/protocol";
import { expect, test } from "vitest";
import { endingOf } from "./reports.ts";

test("an attempt is parked on up to 20,000 tasks, and past that on none, so that it is queued again at once", () => {
  const ids = Array.from({ length: 20_001 }, (_, n) => `task-${n}`);
  const parkedOn = (awaitedTaskIds) =>
    endingOf({ result: { case: "parked", value: { awaitedTaskIds } }, entryIds: [] }, undefined, defaultLimits);
  expect(parkedOn(ids.slice(1))).toEqual({ outcome: "parked", awaited: ids.slice(1) });
  expect(parkedOn(ids)).toEqual({ outcome: "parked", awaited: [] });
});
