// `npm run generate:fixtures`: has the built product write the fixtures of package.json's version, on each set of drivers.
import "./anonymous-host.mjs";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { Redis } from "ioredis";
import pg from "pg";
import { spawnReach, startServers, withSettings } from "../../scripts/reach-processes.mjs";
import { releases } from "../../scripts/releases.mjs";
import { fixturesFolder, listedFormats, versionsOf } from "./catalog.mjs";
import { dumpJetStream, dumpRedis, dumpRows, dumpSchema } from "./dumps.mjs";
import { haste, Scene, until } from "./scene.mjs";
import { meshName, settingsOf, startOutside } from "./surroundings.mjs";

const { version } = JSON.parse(readFileSync("package.json", "utf8"));
if (releases().some((release) => release.version === version)) {
  console.error(`${version} is released, so its fixtures stay as they are; give package.json the next version first`);
  process.exit(1);
}

// The meshes inherit this process's settings, and a developer's own could put an address or a secret in a fixture.
for (const name of Object.keys(process.env)) if (/^(REACH|OTEL)_/.test(name)) delete process.env[name];

const work = mkdtempSync(join(tmpdir(), "reach-fixtures-"));
process.on("exit", () => rmSync(work, { recursive: true, force: true }));
const config = readFileSync(new URL("config.yaml", import.meta.url), "utf8");

function save(path, text) {
  if (text.includes(process.cwd())) throw new Error(`${path} would name a folder of this machine`);
  mkdirSync(dirname(join(work, "made", path)), { recursive: true });
  writeFileSync(join(work, "made", path), text);
}

/** Plays the scene on `reach ARGS`, which ends by SIGKILL. `midway` and `nearTheEnd` add what only these drivers can. */
async function play(drivers, args, env, { midway, nearTheEnd }) {
  const outside = await startOutside();
  const nodeFlags = ["--import", new URL("anonymous-host.mjs", import.meta.url).href];
  const options = { nodeFlags, env: { ...settingsOf(outside), ...haste, ...env } };
  const reach = await withSettings(spawnReach([...args, "--port", "0"], options));
  const scene = await Scene.start(reach.url, reach.settings.REACH_GATEWAY_URL);
  await scene.serve(config.replace("OUTSIDE", outside.host), () => reach.stop("SIGKILL"));
  await scene.identities();
  await scene.context();
  await scene.mesh.context.export(join(work, `${drivers}.jsonl`), { project: "port" });
  await scene.history();
  await scene.notices();
  await scene.unfinished(outside);
  await midway?.();
  await scene.watchfulness();
  await nearTheEnd(scene);
  scene.last();
  await reach.exited;
  outside.close();
  const lines = Object.entries({ outside: outside.host, ...scene.notes }).map(([name, value]) => {
    const text = Array.isArray(value)
      ? `[\n${value.map((item) => JSON.stringify(item)).join(",\n")}\n]`
      : JSON.stringify(value);
    return `"${name}": ${text}`;
  });
  save(`${drivers}/notes.json`, `{\n${lines.join(",\n")}\n}\n`);
  save(`${drivers}/export.jsonl`, readFileSync(join(work, `${drivers}.jsonl`), "utf8"));
}

async function writeCluster() {
  const { members, settings, stop } = await startServers();
  const [redis, nats, postgres] = members;
  const client = new Redis(redis.url);
  const untilStored = (key) => until(`the key ${key}`, async () => (await client.keys(`*:${key}`)).length > 0);
  // Damage, for the reconciler to count. It may clear the queue's alert, so it comes before the scene notes that.
  async function midway() {
    await client.del(await client.keys("*:queues:later"));
    await untilStored("repairs");
  }
  async function nearTheEnd(scene) {
    // The mark of a removal would not outlast the scene on a slow machine.
    const { id } = await scene.mesh.context.write({ content: "gone at once", retention: "transient" });
    await untilStored(`removing:${id}`);
    await client.pexpire((await client.keys(`*:removing:${id}`))[0], 600_000);
    await scene.timers();
    await Promise.all([nats.shutDown(), postgres.kill()]);
    await scene.outage();
    for (const key of ["audit", "question-news", "unpublished-alerts"]) await untilStored(key);
  }
  await play("cluster", ["service", "all"], { ...settings, REACH_MESH_NAME: meshName }, { midway, nearTheEnd });
  client.disconnect();
  save("cluster/redis.jsonl", await dumpRedis(redis.url));
  await Promise.all([nats.restart(), postgres.restart()]);
  save("cluster/jetstream.jsonl", await dumpJetStream(nats.url));
  save("schema.sql", dumpSchema(postgres.url));
  const db = new pg.Client(postgres.url);
  await db.connect();
  save("cluster/rows.sql", await dumpRows(db, meshName));
  await db.end();
  await stop();
}

async function writeEmbedded() {
  const data = join(work, "data");
  const filesIn = (folder) =>
    readdirSync(join(data, folder), { recursive: true, withFileTypes: true }).filter((one) => one.isFile());
  async function nearTheEnd(scene) {
    // A refused submit is journaled too. Enough of them bring a snapshot, so that both kinds of frame are there.
    const [{ name }] = filesIn("store");
    await until("a snapshot", async () => {
      await scene.mesh.submit("echo", { word: "x".repeat(400_000) }, { idempotencyKey: "once" }).catch(() => {});
      const journal = readFileSync(join(data, "store", name), "utf8");
      return journal.includes('"items":') && !journal.includes("xxxxxxxx");
    });
    await scene.timers();
  }
  await play("embedded", ["dev", "--data", data], {}, { nearTheEnd });
  const files = ["store", "bus"].flatMap(filesIn).map((one) => join(one.parentPath, one.name).slice(data.length + 1));
  for (const path of [...files, "agent-reach-format", "sql/data/PG_VERSION"]) {
    save(`embedded/folder/${path}`, readFileSync(join(data, path), "utf8"));
  }
  const db = await PGlite.create({ dataDir: join(data, "sql/data") });
  save("embedded/rows.sql", await dumpRows(db, "reach"));
  await db.close();
}

await writeCluster();
await writeEmbedded();
save("config.yaml", config);
save("written.json", `${JSON.stringify({ at: new Date(), formats: versionsOf(listedFormats()) }, null, 2)}\n`);
const folder = join(fixturesFolder, version);
rmSync(folder, { recursive: true, force: true });
cpSync(join(work, "made"), folder, { recursive: true });
console.log(`Wrote ${folder}`);
// The scenes' clients are still looking for their meshes.
process.exit(0);
