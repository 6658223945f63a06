import { appendFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { faultKindsOf, scheduleFaults } from "./faults/schedule.mjs";
import { layoutOf } from "./layout.mjs";
import { followLogs, openLog } from "./log.mjs";

const faultKinds = faultKindsOf(layoutOf());
const scheduleOf = (seed, seconds) => scheduleFaults(layoutOf(), { seed, seconds });

test("the schedule follows from the seed", () => {
  expect(scheduleOf(7, 600)).toEqual(scheduleOf(7, 600));
  expect(scheduleOf(7, 600)).not.toEqual(scheduleOf(8, 600));
});

test.each([
  [26, 1],
  [600, 5],
])("%i seconds hold each kind of fault at least %i times, whatever the seed", (seconds, least) => {
  for (let seed = 0; seed < 50; seed++) {
    const schedule = scheduleOf(seed, seconds);
    const counts = faultKinds.map(({ kind }) => schedule.filter((fault) => fault.kind === kind).length);
    expect(Math.min(...counts)).toBeGreaterThanOrEqual(least);
    expect(schedule.at(-1).atMs).toBeLessThan(seconds * 1000);
  }
});

test("logs are read once each, and a line only when it is whole", async () => {
  const folder = mkdtempSync(join(tmpdir(), "reach-logs-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const read = [];
  const catchUp = followLogs(folder, ({ event }, writer) => read.push(`${writer} ${event}`));
  openLog(folder, "agent")("début");
  appendFileSync(join(folder, "agent.jsonl"), '{"event":');
  await catchUp();
  expect(read).toEqual(["agent début"]);
  appendFileSync(join(folder, "agent.jsonl"), '"end"}\n');
  await catchUp();
  expect(read).toEqual(["agent début", "agent end"]);
});
