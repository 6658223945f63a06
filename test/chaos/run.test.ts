import { execFileSync } from "node:child_process";
import { chmodSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { startChild } from "../../scripts/child.mjs";
import { faultKinds } from "./faults/schedule.mjs";

const script = fileURLToPath(new URL("run.mjs", import.meta.url));

/** With a temporary folder of its own, to see what it leaves. */
function startChaos(flags) {
  const folder = mkdtempSync(join(tmpdir(), "reach-chaos-test-"));
  chmodSync(folder, 0o755); // Postgres may run as another user.
  const run = startChild(process.execPath, [script, ...flags.split(" ")], { env: { TMPDIR: folder } });
  onTestFinished(async () => {
    await run.stop();
    rmSync(folder, { recursive: true });
  });
  return {
    ...run,
    summary: () => JSON.parse(run.stdout().trimEnd().split("\n").at(-1)),
    leftovers: () => readdirSync(folder).filter((name) => name.startsWith("reach-")),
  };
}

function processes() {
  const listed = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" });
  return [...listed.matchAll(/^ *(\d+) +(\d+) +([^Z\s]\S*) +(.*)$/gm)].map(([, pid, parent, , command]) => ({
    pid: Number(pid),
    parent: Number(parent),
    command,
  }));
}
const childrenOf = ({ pid }, all = processes()) => all.filter(({ parent }) => parent === pid);

test("under every kind of fault, no task is lost or stuck, and no rule is broken", async () => {
  const run = startChaos("--seconds 40 --seed 1 --rate 300 --json");
  expect((await run.exited).code, run.output()).toBe(0);
  const summary = run.summary();
  expect(summary).toMatchObject({ lost: 0, stuck: 0, violations: 0, seed: 1 });
  expect(Object.keys(summary.faultsByKind)).toEqual(faultKinds.map(({ kind }) => kind).sort());
  expect(summary.tasks).toBeGreaterThan(500);
  for (const reached of ["trees", "recordedSteps", "parkings"]) expect(summary[reached], reached).toBeGreaterThan(0);
  expect(run.leftovers()).toEqual([]);
});

test("a run in which an agent dies unasked fails, and keeps its logs", async () => {
  const run = startChaos("--seconds 1 --seed 3 --only plain --patience 3 --json");
  await run.waitFor(/the load has begun/);
  process.kill(childrenOf(run).find(({ command }) => command.includes('"name":"agent-2"')).pid, "SIGKILL");
  expect((await run.exited).code).toBe(1);
  expect(run.stdout()).toContain("crash: agent-2: it ended unasked (SIGKILL)");
  expect(run.leftovers()).toEqual([basename(run.summary().logs)]);
  expect(readdirSync(run.summary().logs)).toEqual(expect.arrayContaining(["caller-1.jsonl", "router-1.txt"]));
});

/** Signals a run while its Postgres is frozen, and waits for all that it started to be gone. */
async function interrupt(signal) {
  const run = startChaos("--seconds 60 --seed 93 --rate 50");
  await run.waitFor(/freeze-postgres/);
  const all = processes();
  const started = childrenOf(run, all)
    .flatMap((child) => [child, ...childrenOf(child, all)])
    .map(({ pid }) => pid);
  expect(started.length).toBeGreaterThanOrEqual(14);
  run.signal(signal);
  await expect.poll(() => processes().filter(({ pid }) => started.includes(pid)), { interval: 250 }).toEqual([]);
  return run;
}

test("Ctrl-C leaves no process and no file, even while a server is frozen", async () => {
  const run = await interrupt("SIGINT");
  expect((await run.exited).code).toBe(130);
  expect(run.leftovers()).toEqual([]);
});

test("SIGKILL leaves no process, and only the logs", async () => {
  const run = await interrupt("SIGKILL");
  await expect.poll(run.leftovers).toEqual([expect.stringMatching(/^reach-chaos-/)]);
});

test.each([
  ["--seconds 1.5", "'1.5' is invalid. Give a whole number from 1 to"],
  ["--seed -1", "'-1' is invalid. Give a whole number from 0 to"],
  ["--only plane", "Allowed choices are plain,"],
  ["--second 5", "Did you mean --seconds?"],
  ["--seconds 36000", "lower --seconds or --rate"],
])("%s is refused", async (flags, message) => {
  const run = startChaos(flags);
  expect((await run.exited).code).toBe(1);
  expect(run.stderr()).toContain(message);
  expect(run.leftovers()).toEqual([]);
});
