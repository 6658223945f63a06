// docs/backup.md, with its commands run as they are printed. data-folder.test.ts has those for "reach dev".
import { delimiter, dirname } from "node:path";
import { connect } from "agent-reach";
import { expect, onTestFinished, test } from "vitest";
import { query } from "../../scripts/postgres-pair.mjs";
import { startService } from "../../scripts/reach-processes.mjs";
import { allOrNone, postgresProgram, startNats, startPostgres, startRedis } from "../../scripts/servers.mjs";
import { followBackupPage as follow } from "../support/backup-page.ts";
import { emptyDatabase } from "../support/own-mesh.ts";
import { tempFolder } from "../support/processes.ts";
import { aborted, gate } from "../support/two-routers.ts";

async function join(url: string, token?: string) {
  const mesh = await connect({ url, token });
  onTestFinished(() => mesh.close({ timeoutMs: 0 }));
  return mesh;
}

const enforcing = (attempts: number) => [
  { name: "probe.yaml", text: `kind: Policy\ncapability: probe\nenforce: { maxAttempts: ${attempts} }\n` },
];

test("a mesh that is restored from backups of different moments heals, with its agents still running", async () => {
  const [redis, nats, postgres] = await allOrNone([
    startRedis({ args: ["--repl-diskless-sync-delay", "0"] }),
    startNats(),
    startPostgres({ copyOf: await emptyDatabase() }),
  ]);
  onTestFinished(async () => void (await Promise.all([redis.stop(), nats.stop(), postgres.stop()])));
  const adminToken = "a-long-enough-admin-token-for-the-backup-test";
  const env = {
    REACH_REDIS_URL: redis.url,
    REACH_NATS_URL: nats.url,
    REACH_POSTGRES_URL: postgres.url,
    REACH_ADMIN_TOKEN: adminToken,
    REACH_BACKOFF_MS: "10",
  };
  const PATH = [dirname(postgresProgram("pg_dump")), process.env.PATH].join(delimiter);
  const shell = { cwd: tempFolder(), env: { ...env, PATH, REDIS_DIR: redis.dir, NATS_DIR: nats.dir } };
  const service = await startService("all", { env });
  onTestFinished(async () => void (await service.stop("SIGKILL")));

  const admin = await join(service.url, adminToken);
  const tokenFor = (name: string) => admin.tokens.create(name, { call: ["**"], serve: ["**"] });
  const [workerToken, revoked] = [await tokenFor("worker"), await tokenFor("leaver")];
  const worker = await join(service.url, workerToken.token);
  const [soon, atLast] = [gate(), gate()];
  const runs = { counted: [], long: 0, endless: [] };
  await worker.serve({
    name: "worker",
    onError() {},
    capabilities: {
      probe: (input) => input,
      counted: async (_, task) => soon.opened.then(() => runs.counted.push(task.requestId)),
      long: async () => ++runs.long && atLast.opened.then(() => "long"),
      endless: (_, { signal }) => runs.endless.push(signal) && aborted(signal),
    },
  });
  const heard = [];
  await admin.subscribe("news", ({ data }) => void heard.push(data), { onError() {} });
  const attemptsInForce = async () => (await (await admin.submit("probe", 0)).get()).maxAttempts;
  const archived = ({ id }) => query(postgres, `select from reach.task_history where id = '${id}'`);
  const ended = async (handle) => {
    await handle.result();
    await expect.poll(() => archived(handle)).toHaveLength(1);
    return handle;
  };

  await admin.config.apply(enforcing(7));
  const entry = await admin.context.write({ content: "the lighthouse keeper's log" });
  const file = await admin.context.write({ content: "x".repeat(1 << 20), parents: [entry.id] });
  await admin.publish("news", "before");
  const mail = [];
  await (await admin.subscribe("mail", () => {}, { group: "readers" })).close();
  await admin.publish("mail", "unread");
  const old = await ended(await admin.submit("probe", "old"));
  const [counted, long] = [await admin.submit("counted"), await admin.submit("long")];
  await expect
    .poll(async () => [(await counted.get()).state, (await long.get()).state])
    .toEqual(["running", "running"]);
  await follow(shell, "Back up Redis");

  soon.open();
  await ended(counted);
  const between = await ended(await admin.submit("probe", "between"));
  await follow(shell, "Back up Postgres");
  await nats.shutDown();
  await follow(shell, "Back up NATS");
  await nats.restart();

  await admin.publish("news", "after");
  await admin.config.apply(enforcing(8));
  await admin.tokens.revoke(revoked.id);
  const lateToken = await tokenFor("newcomer");
  const [late, endless] = [await ended(await admin.submit("probe", "late")), await admin.submit("endless")];
  await expect.poll(() => [runs.endless.length, heard]).toEqual([1, ["before", "after"]]);

  await service.kill();
  await Promise.all([redis.kill(), nats.kill()]);
  await follow(shell, "Restore Redis", "Restore Postgres", "Restore NATS");
  await Promise.all([redis.restart(), nats.restart()]);
  await service.restart();

  // The attempt that never ended goes on. The one that ended runs again, and history keeps its first ending.
  await aborted(runs.endless[0]);
  atLast.open();
  expect([await long.result(), runs.long]).toEqual(["long", 1]);
  await expect.poll(() => runs.counted).toEqual([runs.counted[0], runs.counted[0]]);
  await expect.poll(() => admin.task(counted.id).result()).toBe(1);
  for (const [{ id }, output] of [
    [old, "old"],
    [between, "between"],
  ]) {
    expect(await admin.task(id).result()).toBe(output);
  }
  for (const { id } of [late, endless])
    await expect(admin.task(id).get()).rejects.toMatchObject({ reason: "NOT_FOUND" });
  expect(await admin.context.chain(file.id)).toEqual([entry, file]);
  expect((await admin.context.search("lighthouse")).entries).toMatchObject([{ id: entry.id }]);
  expect(await attemptsInForce()).toBe(7);
  expect(await (await join(service.url, revoked.token)).call("probe", "again")).toBe("again");
  await expect(join(service.url, lateToken.token).then((mesh) => mesh.call("probe"))).rejects.toMatchObject({
    reason: "UNAUTHENTICATED",
  });
  await expect.poll(() => admin.publish("news", "restored").then(() => heard)).toContain("restored");
  await admin.subscribe("mail", ({ data }) => void mail.push(data), { group: "readers" });
  await expect.poll(() => mail).toEqual(["unread"]);

  // Postgres alone goes back under services that run, as it can in a failover. Redis still has word of the lost version.
  await admin.config.apply(enforcing(9));
  await follow(shell, "Restore Postgres");
  await expect.poll(attemptsInForce, { interval: 250 }).toBe(7);
  await admin.publish("news", "last");
  expect(await admin.config.apply(enforcing(10))).toMatchObject({ version: 2 });
  expect(await attemptsInForce()).toBe(10);
});
