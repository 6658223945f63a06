import { expect, test } from "vitest";
import { freePort } from "../../scripts/servers.mjs";
import { runReach, startReach, tempFolder } from "../support/processes.ts";

const ticking = `
kind: Workflow
name: tick
schedule: { cron: "* * * * * *" }
steps:
  only: { value: 1 }
`;

test("an orchestrator starts before its routers, is ready while they answer, and stops with them away", async () => {
  const port = await freePort();
  const orchestrator = await startReach(["service", "orchestrator", "--port", "0"], {
    env: { REACH_URL: `127.0.0.1:${port}` },
  });
  const health = async () => (await runReach(["health", "--url", orchestrator.url])).code;
  expect(await health()).toBe(1);
  const dev = await startReach(["dev", "--ephemeral", "--port", `${port}`]);
  await expect.poll(health).toBe(0);

  await runReach(["apply", "-", "--url", dev.url], { input: ticking });
  const agents = async () => JSON.parse((await runReach(["agents", "--json", "--url", dev.url])).stdout);
  await expect.poll(async () => (await agents()).map(({ pid }) => pid).sort()).toEqual([dev.pid, orchestrator.pid].sort());
  await dev.stop("SIGKILL");
  await expect.poll(health).toBe(1);
  orchestrator.signal("SIGTERM");
  expect(await orchestrator.exited).toEqual({ code: 0, signal: null });
});

test("an orchestrator that is given no routers says so", async () => {
  const { code, stderr } = await runReach(["service", "orchestrator", "--port", "0"], { env: { REACH_URL: "" } });
  expect([code, stderr]).toEqual([1, expect.stringContaining("REACH_URL is not set")]);
});

test("after a SIGKILL of everything, a schedule fires in a namespace that no client touches", async () => {
  const start = () => startReach(["dev", "--data", data, "--port", "0"]);
  const data = tempFolder();
  const first = await start();
  const reporting = ticking.replace("{ value: 1 }", "{ call: report }");
  const quiet = (url: string) => ["--url", url, "--namespace", "quiet"];
  await runReach(["apply", "-", ...quiet(first.url)], { input: reporting });
  await first.stop("SIGKILL");

  const { url } = await start();
  // Asking in the namespace would wake it, so the first question comes only once a run must have been due.
  const readyAt = Date.now();
  await expect.poll(() => Date.now() - readyAt).toBeGreaterThan(3000);
  const askedAt = Date.now();
  const { tasks } = JSON.parse((await runReach(["tasks", "--json", "--capability", "tick", ...quiet(url)])).stdout);
  expect(tasks.map(({ createdAt }) => Date.parse(createdAt)).filter((at) => at > readyAt && at < askedAt)).not.toEqual([]);
  expect((await runReach(["schedules", ...quiet(url)])).stdout).toMatch(/^tick +\* \* \* \* \* \* +UTC +\d{4}-.* [0-9a-f]{32}$/m);
});
