import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { basename } from "node:path";
import { expect, test } from "vitest";
import { startChaos } from "../chaos/start-chaos.ts";

function processes() {
  const listed = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" });
  return [...listed.matchAll(/^ *(\d+) +(\d+) +([^Z\s]\S*) +(.*)$/gm)].map(([, pid, parent, , command]) => ({
    pid: Number(pid),
    parent: Number(parent),
    command,
  }));
}
const childrenOf = ({ pid }, all = processes()) => all.filter(({ parent }) => parent === pid);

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
  ["--seconds 36000 --rate 800", "lower --seconds or --rate"],
  ["--only http", "http is no lane of this layout"],
  ["--faults kill-all", "kill-all is no fault of this layout, which has kill-router,"],
])("%s is refused", async (flags, message) => {
  const run = startChaos(flags);
  expect((await run.exited).code).toBe(1);
  expect(run.stderr()).toContain(message);
  expect(run.leftovers()).toEqual([]);
});
