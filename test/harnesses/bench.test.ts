import { expect, test } from "vitest";
import { outputOf, runProcess } from "../support/processes.ts";

// It shows that the benchmark works; a run this short says nothing about speed.
test("the benchmark ends with its ratios, and accounts for every process", { timeout: 300_000 }, async () => {
  const brief = ["--rounds", "1", "--seconds", "0.5", "--warm-up", "0.1", "--tasks", "100"];
  brief.push("--only", "bullmq", "one-router", "two-routers", "python", "--loads", "calls", "bulk", "streams");
  const output = await outputOf("node", ["bench/run.mjs", "--json", ...brief]);
  const { throughputRatio, twoRouterRatio, latencyRatio, pythonRatio, bulkRatio, streamRatio, results } = JSON.parse(
    output.trim().split("\n").at(-1),
  );
  const { bullmq, "one-router": one, "two-routers": two, python } = results.calls;

  expect(throughputRatio).toBe(one.callsPerSecond / bullmq.callsPerSecond);
  expect(twoRouterRatio).toBe(two.callsPerSecond / bullmq.callsPerSecond);
  expect(latencyRatio).toBe(one.medianMs / bullmq.medianMs);
  expect(pythonRatio).toBe(python.callsPerSecond / one.callsPerSecond);
  expect(bulkRatio).toBe(results.bulk["one-router"].tasksPerSecond / results.bulk.bullmq.tasksPerSecond);
  expect(streamRatio).toBe(results.streams["one-router"].p99Ms / results.streams.bullmq.p99Ms);
  if (process.platform !== "linux") return;
  expect(Object.keys(two.cpuMicroseconds).sort().join(" ")).toBe(
    "caller context-hub nats postgres redis registry router-1 router-2 worker",
  );
  expect(bullmq.cpuMicroseconds.caller).toBeGreaterThan(0);
});

test("the start load sets reach dev and reach call beside bare scripts", { timeout: 300_000 }, async () => {
  const output = await outputOf("node", ["bench/run.mjs", "--json", "--loads", "start", "--rounds", "1"]);
  const { devStartRatio, callStartRatio, results } = JSON.parse(output.trim().split("\n").at(-1));
  const { reach, bare } = results.start;
  expect(devStartRatio).toBe(reach.devMs / bare.devMs);
  expect(callStartRatio).toBe(reach.callMs / bare.callMs);
});

test("a bad option is refused by name", async () => {
  const { code, stderr } = await runProcess("node", ["bench/run.mjs", "--rounds", "1.5"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/--rounds.*1\.5.*whole number above 0/);
});

function expectBoundedFigures(results) {
  for (const figures of Object.values(results)) {
    expect(figures.some(({ atMost, atLeast }) => atMost || atLeast)).toBe(true);
    expect(figures.filter(({ value }) => !Number.isFinite(value))).toEqual([]);
  }
}

test("the context benchmark gives each part's figures, and its exit code follows them", {
  timeout: 300_000,
}, async () => {
  const sizes =
    "--small 1000 --large 2000 --samples 3 --batch 20 --rounds 1 --depth 20 --width 20 --payload-mib 1 --warm-up 1";
  const parts = ["reads", "writes", "lineages", "payload"];
  const { code, stdout } = await runProcess("node", [
    "bench/context/run.mjs",
    "--json",
    ...sizes.split(" "),
    "--only",
    ...parts,
  ]);
  const { passed, results } = JSON.parse(stdout.trim().split("\n").at(-1));
  expect(Object.keys(results)).toEqual(parts);
  expectBoundedFigures(results);
  expect(code).toBe(passed ? 0 : 1);
});

test("the workflow benchmark gives each part's figures, and its exit code follows them", {
  timeout: 300_000,
}, async () => {
  const sizes = "--items 50 --runs 20 --seconds 0.25 --idle-seconds 1 --rounds 1".split(" ");
  const { code, stdout, stderr } = await runProcess("node", ["bench/workflows/run.mjs", "--json", ...sizes], {
    env: { REACH_PARK_AFTER_MS: "200" },
  });
  expect(stderr).toBe("");
  const { passed, results } = JSON.parse(stdout.trim().split("\n").at(-1));
  expect(Object.keys(results)).toEqual(["fan-out", "waiting"]);
  expectBoundedFigures(results);
  expect(code).toBe(passed ? 0 : 1);
});

test("the routing benchmark gives each part's figures, and its exit code follows them", async () => {
  const { code, stdout } = await runProcess("node", [
    "bench/routing/run.mjs",
    "--json",
    "--seeds",
    "1",
    "--strategies",
    "adaptive",
  ]);
  const { passed, results } = JSON.parse(stdout.trim().split("\n").at(-1));
  expect(Object.keys(results)).toEqual(["success", "fail-fast", "latency"]);
  expectBoundedFigures(results);
  expect(code).toBe(passed ? 0 : 1);
});
