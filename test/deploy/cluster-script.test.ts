import { randomBytes } from "node:crypto";
import { chmodSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { makeCertificate } from "../support/certificates.ts";
import { echoWorkflow, serveEcho } from "../support/echo-agent.ts";
import { runProcess, runReach, startProcess, tempFolder } from "../support/processes.ts";

async function startCluster(command: string, args: string[], env = {}) {
  const dataFolder = tempFolder();
  // Postgres may run as another user.
  chmodSync(dataFolder, 0o755);
  const cluster = await startProcess(command, args, { env: { ...env, TMPDIR: dataFolder } });
  const pids = () => [...cluster.stderr().matchAll(/^\S+ +pid (\d+)/gm)].map(([, pid]) => pid);
  await expect.poll(pids).toHaveLength(10);
  return {
    ...cluster,
    serverFolders: () => readdirSync(dataFolder).filter((name) => name.startsWith("reach-")),
    /** Zombies, which have ended but are not yet reaped, do not count. */
    async running() {
      const { stdout } = await runProcess("ps", ["-o", "stat=", "-p", pids().join(",")]);
      return stdout.match(/^\s*[^Z\s]/gm)?.length ?? 0;
    },
  };
}

test("npm run cluster runs a workflow across its routers, on tokens, and leaves nothing after SIGTERM", async () => {
  const token = randomBytes(24).toString("hex");
  const cluster = await startCluster("npm", ["run", "cluster"], { REACH_ADMIN_TOKEN: token });
  expect(Object.keys(cluster.settings).join(" ")).toBe(
    "REACH_REDIS_URL REACH_NATS_URL REACH_POSTGRES_URL REACH_REGISTRY_URL REACH_CONTEXT_HUB_URL REACH_URL REACH_GATEWAY_URL",
  );
  const [first, second] = cluster.url.split(",");
  expect((await runReach(["agents", "--url", first])).stderr).toContain("UNAUTHENTICATED");
  const closeAgent = await serveEcho(first, token);
  await runReach(["apply", "-"], { env: { REACH_URL: first, REACH_TOKEN: token }, input: echoWorkflow });
  const { stdout } = await runReach(["call", "test.flow", '"hello"'], {
    env: { REACH_URL: second, REACH_TOKEN: token },
  });
  expect(JSON.parse(stdout)).toEqual({ echoed: "hello" });
  await closeAgent();
  expect((await fetch(`${cluster.settings.REACH_GATEWAY_URL}/readyz`)).status).toBe(200);

  expect(await cluster.running()).toBe(10);
  cluster.signal("SIGTERM");
  expect(await cluster.exited).toEqual({ code: 0, signal: null });
  expect(await cluster.running()).toBe(0);
  expect(cluster.serverFolders()).toEqual([]);
});

test("with TLS the gateway's address is https, and even SIGKILL of the script leaves no process and no data", async () => {
  const { cert, key } = await makeCertificate(tempFolder(), "mesh", undefined, "IP:127.0.0.1");
  const tls = { REACH_TLS_CERT: cert, REACH_TLS_KEY: key, REACH_TLS_CA: cert };
  const cluster = await startCluster("node", ["scripts/cluster.mjs"], tls);
  expect(cluster.settings.REACH_GATEWAY_URL).toBe(/^gateway +pid \d+ +(https:\S+)/m.exec(cluster.stderr())?.[1]);
  expect(cluster.serverFolders()).toHaveLength(3);
  cluster.signal("SIGKILL");
  await expect.poll(cluster.running).toBe(0);
  await expect.poll(cluster.serverFolders).toEqual([]);
});

test("a missing server is reported with the line that installs it", async () => {
  const { code, stderr } = await runProcess(process.execPath, ["scripts/cluster.mjs"], { env: { PATH: tempFolder() } });
  expect(code).toBe(1);
  expect(stderr).toMatch(/redis-server is not installed; install it with: .*install redis/);
});
