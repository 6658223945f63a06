import { expect, test } from "vitest";
import { Line, overtake } from "./line.ts";

/** Serves queues that never run dry, with takes of which `granted` gets through. */
function serve(names, rounds, granted = (asked) => asked) {
  const line = new Line();
  for (const name of names) line.add({ name, level: "hnl".indexOf(name[0]), passed: 0 });
  const starts = Object.fromEntries(names.map((name) => [name, 0]));
  for (let round = 0; round < rounds; round++) {
    const { queue, turn } = line.next();
    const asked = Math.min(turn, 4);
    const taken = granted(asked, round);
    overtake(queue, line.firstsBelow(queue.level), asked)(taken);
    starts[queue.name] += taken;
    line.add(queue);
  }
  return starts;
}

test("each lower priority has one start for ten higher ones, however many queues it has", () => {
  const { high, normal, low1, low2, low3 } = serve(["low1", "low2", "low3", "normal", "high"], 30_000);
  expect(high / normal).toBeCloseTo(10, 1);
  expect((high + normal) / (low1 + low2 + low3)).toBeCloseTo(10, 1);
  expect(Math.max(low1, low2, low3) - Math.min(low1, low2, low3)).toBeLessThanOrEqual(1);
});

test("takes that a meter cuts short count only for what they got", () => {
  const { high, low } = serve(["low", "high"], 30_000, (_asked, round) => (round % 3 === 0 ? 1 : 0));
  expect(high / low).toBeCloseTo(10, 1);
});
