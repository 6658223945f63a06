import { expect, test } from "vitest";
import { freePort } from "../../scripts/servers.mjs";
import { runReach, startReach } from "../support/processes.ts";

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
  await expect
    .poll(async () => (await agents()).map(({ pid }) => pid).sort())
    .toEqual([dev.pid, orchestrator.pid].sort());
  const { stdout } = await runReach(["schedules", "--url", dev.url]);
  expect(stdout).toMatch(/^tick +\* \* \* \* \* \* +UTC +\d{4}-/m);
  await dev.stop("SIGKILL");
  await expect.poll(health).toBe(1);
  orchestrator.signal("SIGTERM");
  expect(await orchestrator.exited).toEqual({ code: 0, signal: null });
});

test("an orchestrator that is given no routers says so", async () => {
  const { code, stderr } = await runReach(["service", "orchestrator", "--port", "0"], { env: { REACH_URL: "" } });
  expect([code, stderr]).toEqual([1, expect.stringContaining("REACH_URL is not set")]);
});
