import { Redis } from "ioredis";
import { expect, test } from "vitest";
import { startServices } from "../../scripts/reach-processes.mjs";
import { allOrNone, startNats, startPostgres, startRedis } from "../../scripts/servers.mjs";
import { runReach } from "../support/processes.ts";

const password = "correct-horse";

test("the doctor finds unsafe settings and servers that are down or hung, and shows no password", async (t) => {
  const unsafe = ["--appendfsync", "no", "--maxmemory-policy", "allkeys-lru"];
  const [redis, nats, postgres] = await allOrNone([
    startRedis({ args: [...unsafe, "--user", "reach", "on", `>${password}`, "~*", "&*", "+@all"] }),
    startNats({ args: ["--user", "reach", "--pass", password] }),
    startPostgres({ args: ["-c", "fsync=off", "-c", "synchronous_commit=off"] }),
  ]);
  t.onTestFinished(async () => void (await Promise.all([redis, nats, postgres].map((one) => one.stop()))));
  const secured = ({ url }) =>
    Object.assign(new URL(url), { username: new URL(url).username || "reach", password }).href;
  const env = { REACH_REDIS_URL: secured(redis), REACH_NATS_URL: secured(nats), REACH_POSTGRES_URL: secured(postgres) };
  const { members, routers } = await startServices({ env, routerPorts: [0] });
  t.onTestFinished(async () => void (await Promise.all(members.map((member) => member.stop("SIGKILL")))));

  async function doctor(level: string) {
    const { code, stdout, stderr } = await runReach(["doctor", "--json", "--url", routers[0].url]);
    expect(stdout + stderr).not.toContain(password);
    const found = JSON.parse(stdout).findings.filter((one) => one.level === level && one.check !== "version");
    return { code, found: [...new Set(found.map(({ subject, check }) => `${subject.split(" ")[0]} ${check}`))].sort() };
  }
  const found = ["Postgres fsync", "Postgres persistence", "Redis eviction", "Redis fsync"];
  expect(await doctor("warning")).toEqual({ code: 0, found });

  const admin = new Redis(redis.url);
  await admin.config("SET", "appendonly", "no").finally(() => admin.disconnect());
  expect((await doctor("warning")).found).toContain("Redis persistence");

  await redis.pause();
  await Promise.all([nats.stop(), postgres.stop()]);
  expect(await doctor("failure")).toEqual({
    code: 1,
    found: ["NATS reachable", "Postgres reachable", "Redis reachable"],
  });
});
