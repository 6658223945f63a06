import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as sdk from "agent-reach";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { startService } from "../../packages/mesh/src/cluster.ts";
import { openDatabase } from "../../packages/sql/src/pglite-files.ts";
import { spawnReach, withSettings } from "../../scripts/reach-processes.mjs";
import { removeStoredData } from "../support/mesh.ts";
import { clusterEnv, pgliteFlags, tempFolder } from "../support/processes.ts";
import { perform } from "./calls.mjs";
import { fixturesFolder, fixtureVersions, listedFormats, readFixture } from "./catalog.mjs";
import { restoreJetStream, restoreRedis, restoringSql } from "./dumps.mjs";
import { adminToken, capabilitiesOf, meshName, settingsOf, startOutside } from "./surroundings.mjs";

const fiveYearsMs = 5 * 365 * 86_400_000;
/** The instances that a fixture knows are dead, and their tasks go on only when their leases have run out. */
const timings = { REACH_HEARTBEAT_MS: "500", REACH_LEASE_MS: "5000", REACH_LEASE_MARGIN_MS: "500" };

async function outsideForTest() {
  const outside = await startOutside();
  onTestFinished(outside.close);
  return outside;
}

/** On the servers, under a fresh name. `restore` is given that name's settings before the mesh starts. */
async function startOnServers(outside, restore = async (_env, _db) => {}) {
  const env = {
    ...clusterEnv(),
    ...settingsOf(outside),
    ...timings,
    REACH_LOG_LEVEL: process.env.REACH_LOG_LEVEL || "silent",
  };
  onTestFinished(() => removeStoredData(env));
  const db = new pg.Client(env.REACH_POSTGRES_URL);
  await db.connect();
  onTestFinished(() => db.end());
  await restore(env, db);
  const running = await startService("all", { listen: { host: "127.0.0.1", port: 0 }, env });
  onTestFinished(running.stop);
  const rowsOf = async (text) => {
    const { rows } = await db.query(text.replaceAll(meshName, env.REACH_MESH_NAME));
    return rows.map((row) => Object.values(row).join(" ").replaceAll(env.REACH_MESH_NAME, meshName)).sort();
  };
  return { ...running, rowsOf };
}

const definitions = `
  select concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default, generation_expression)
    from information_schema.columns where table_schema = '${meshName}'
  union select indexdef from pg_indexes where schemaname = '${meshName}'
  union select proname || prosrc from pg_proc where pronamespace = '${meshName}'::regnamespace`;

test.for(fixtureVersions())("what %s left in Redis, JetStream and Postgres is read and finished", async (version) => {
  const outside = await outsideForTest();
  const opened = await startOnServers(outside, async ({ REACH_MESH_NAME: name, ...env }, db) => {
    const read = (path) => readFixture(version, path).replaceAll(meshName, name);
    await db.query(restoringSql(name, read("schema.sql"), read("cluster/rows.sql")));
    await restoreJetStream(env.REACH_NATS_URL, read("cluster/jetstream.jsonl"));
    await restoreRedis(env.REACH_REDIS_URL, read("cluster/redis.jsonl"));
  });
  await goOn(version, "cluster", opened.address, opened.gatewayUrl, outside);

  const fresh = await startOnServers(outside);
  const advice = 'a migration was edited; add one instead or, if it is unreleased, run "npm run generate:fixtures"';
  expect(await opened.rowsOf(definitions), advice).toEqual(await fresh.rowsOf(definitions));
  const listed = listedFormats().filter(({ name }) => name.startsWith("`"));
  expect(listed.map(({ name, version }) => `${name.split("`")[1]} ${version}`).sort(), "docs/formats.md").toEqual(
    await fresh.rowsOf(`select service, version from ${meshName}.schema_versions`),
  );
});

test.for(fixtureVersions())("the data folder of %s is read and finished five years on", async (version) => {
  const data = tempFolder();
  cpSync(join(fixturesFolder, version, "embedded/folder"), data, { recursive: true });
  rmSync(join(data, "sql/data"), { recursive: true });
  const db = await openDatabase(join(data, "sql"));
  const schema = readFixture(version, "schema.sql").replaceAll(meshName, "reach");
  await db.exec(restoringSql("reach", schema, readFixture(version, "embedded/rows.sql")));
  await db.close();
  expect(
    readFileSync(join(data, "sql/data/PG_VERSION"), "utf8"),
    "PGlite cannot open another major version's files",
  ).toBe(readFixture(version, "embedded/folder/sql/data/PG_VERSION"));

  const outside = await outsideForTest();
  const shiftMs = Date.parse(JSON.parse(readFixture(version, "written.json")).at) + fiveYearsMs - Date.now();
  const clock = new URL(`../support/shifted-clock.mjs?ms=${shiftMs}`, import.meta.url).href;
  const options = { nodeFlags: [...pgliteFlags, "--import", clock], env: { ...settingsOf(outside), ...timings } };
  const dev = spawnReach(["dev", "--data", data, "--port", "0"], options);
  onTestFinished(async () => void (await dev.stop("SIGKILL")));
  const { url, settings } = await withSettings(dev);
  const mesh = await goOn(version, "embedded", url, settings.REACH_GATEWAY_URL, outside);
  await expect.poll(async () => (await mesh.schedules())[0].last).toBeDefined();
});

async function goOn(version, drivers, url, gatewayUrl, outside) {
  const notes = JSON.parse(readFixture(version, `${drivers}/notes.json`));
  async function join(token, namespace?) {
    const mesh = await sdk.connect({ url, token, namespace });
    onTestFinished(() => mesh.close({ timeoutMs: 0 }));
    return mesh;
  }
  const mesh = await join(adminToken);
  async function check({ chain, gives }, on = mesh) {
    // A later version may give more.
    expect({ gives: await perform(on, chain) }, JSON.stringify(chain)).toMatchObject({ gives });
  }
  for (const read of notes.reads) await check(read);

  const configAt = (host) => [
    { name: "config.yaml", text: readFixture(version, "config.yaml").replace("OUTSIDE", host) },
  ];
  expect((await mesh.config.apply(configAt(notes.outside), { dryRun: true })).changes).toEqual([]);
  await mesh.config.apply(configAt(outside.host));

  const elsewhere = await join(adminToken, "imported");
  await elsewhere.context.import([fixturesFolder, version, drivers, "export.jsonl"].join("/"));
  await check(notes.exported, elsewhere);

  const events = await (await fetch(gatewayUrl + notes.eventsPath)).text();
  expect(events).toMatch(/你好|this eventsUrl has expired/);

  const heard = [];
  await mesh.subscribe(notes.notice.pattern, (notice) => heard.push(notice), { group: notes.notice.group });
  await expect.poll(() => heard).toMatchObject([notes.notice.gives]);

  const capabilities = { ...capabilitiesOf("opened", sdk), last: () => "opened", later: (input) => input };
  await mesh.serve({ name: "worker", version: "1.0.0", tags: ["text"], capabilities, onError() {} });
  const clerk = await join(notes.token);
  for (const [id, value] of notes.answers) await clerk.answer(id, value);
  const callback = await fetch(gatewayUrl + notes.callbackPath, { method: "POST", body: '{"state":"booked"}' });
  expect(callback.ok).toBe(true);
  for (const act of notes.acts) await check(act);
  for (const { id, was, gives } of notes.endings) {
    const read = () => perform(mesh, ["task", [id], "get", []]);
    await expect.poll(read, { message: `a task that was ${was}`, interval: 250, timeout: 60_000 }).toMatchObject(gives);
  }
  expect(outside.callbacks, "a booking that was accepted is not made again").toEqual([]);
  return mesh;
}
