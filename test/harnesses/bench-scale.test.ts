import { expect, test } from "vitest";
import { runProcess } from "../support/processes.ts";

// It shows that the benchmark works; a run this small says nothing about scale.
test("the scale benchmark gives each part's figures and their tables, and its exit code follows them", {
  timeout: 600_000,
}, async () => {
  const sizes = "--instances 4,40 --capabilities 2,20 --queued 100,1000 --keys 10,100 --routers 1,2 --turn-tasks 50";
  const times = "--rounds 1 --seconds 0.25 --upkeep-seconds 1 --idle-seconds 1";
  const flags = `--json ${sizes} ${times}`.split(" ");
  const { code, stdout, stderr } = await runProcess("node", ["bench/scale/run.mjs", ...flags]);
  expect(stderr).toBe("");
  const { passed, results } = JSON.parse(stdout.trim().split("\n").at(-1));
  expect(Object.keys(results)).toEqual(["instances", "capabilities", "queued", "keys", "routers", "idle", "failover"]);
  const figures = Object.values(results).flat();
  expect(figures.filter(({ value }) => !Number.isFinite(value))).toEqual([]);
  expect(figures.filter(({ compares }) => compares)).toHaveLength(6);
  expect(results.failover).toContainEqual(expect.objectContaining({ value: 40, atLeast: 40 }));
  expect(stdout).toMatch(/^\| queued tasks \| 100 \| 1,000 \| /m);
  expect(code).toBe(passed ? 0 : 1);
});

test("sizes in the wrong order are refused", async () => {
  const { code, stderr } = await runProcess("node", ["bench/scale/run.mjs", "--keys", "100,10"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/--keys.*the smaller first/)]);
});
