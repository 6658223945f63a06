// Orders of replies that real servers give only within a microsecond's window.
import { expect, test } from "vitest";
import { TurnedAway } from "../redis-connection.ts";
import { Lane } from "./lane.ts";

/** Runs calls in one pipeline, of which the first is turned away once. Gives the order of sending, and the outcomes. */
async function afterRefusal(...kinds) {
  const lane = new Lane({ awaySince: undefined }, { holdMs: 60_000, onDoubt() {} });
  const sent = [];
  const run = (kind, n) =>
    lane.run(kind === "write", async () => {
      if (sent.push(n) === 1) throw new TurnedAway("UNAVAILABLE", "not now");
    });
  const outcomes = await Promise.allSettled(kinds.map(run));
  return { sent, outcomes: outcomes.map(({ status }) => status) };
}

test("a read that overtook a write is made again after it", async () => {
  expect(await afterRefusal("write", "read")).toEqual({ sent: [0, 1, 0, 1], outcomes: ["fulfilled", "fulfilled"] });
});

test("a write that another overtook fails, and does not land after it", async () => {
  expect(await afterRefusal("write", "write")).toEqual({ sent: [0, 1], outcomes: ["rejected", "fulfilled"] });
});
