// A real Postgres primary and a streaming standby on loopback, which can change places again and again.
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { postgresProgram, runInPostgresFolder, startPostgres } from "./servers.mjs";

const WAIT_MS = 90_000;

/**
 * `members` are as `startPostgres` gives them, named `postgres-1` and `postgres-2`, and `url` lists both.
 * If `synchronous`, the primary acknowledges no write that the standby lacks, and so none while there is no standby.
 * `args` go to both, and `copyOf` is as for `startPostgres`.
 */
export async function startPostgresPair({ synchronous = false, args = [], copyOf } = {}) {
  // The primary keeps its log for a standby that has been away.
  const settings = ["-c", "wal_keep_size=256MB", "-c", `synchronous_standby_names=${synchronous ? "*" : ""}`, ...args];
  let primary = await startPostgres({ args: settings, copyOf });
  let standby;
  const stop = () => Promise.all([primary.stop(), standby?.stop()]);

  async function copyPrimaryTo(dir) {
    for (const name of await readdir(dir)) await rm(join(dir, name), { recursive: true });
    const options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"];
    await runInPostgresFolder(dir, postgresProgram("pg_basebackup"), ["-d", primary.url, "-D", dir, ...options]);
  }

  /** Resolves once the standby has applied all that the primary has now. */
  async function caughtUp() {
    const [{ lsn }] = await query(primary, "select pg_current_wal_flush_lsn() as lsn");
    const replayed = `select from pg_stat_replication where state = 'streaming' and replay_lsn >= '${lsn}'`;
    for (const deadline = Date.now() + WAIT_MS; (await query(primary, replayed)).length === 0; await sleep(100)) {
      if (Date.now() > deadline) throw new Error(`the standby did not catch up:\n${standby.output().slice(-4000)}`);
    }
  }

  /** Makes the standby the primary. The old one is left as it is, so kill it first. */
  async function promote() {
    const [{ promoted }] = await query(standby, `select pg_promote(true, ${WAIT_MS / 1000}) as promoted`);
    if (!promoted) throw new Error(`the standby was not promoted:\n${standby.output().slice(-4000)}`);
    [primary, standby] = [standby, primary];
  }

  /** Makes the other member, dead or alive, a fresh standby of the primary, on its old port. */
  async function rebuild() {
    await standby.kill();
    await copyPrimaryTo(standby.dir);
    await standby.restart();
    await caughtUp();
  }

  try {
    standby = await startPostgres({ args: settings, fill: copyPrimaryTo });
    await caughtUp();
  } catch (error) {
    await stop();
    throw error;
  }
  const members = [primary, standby].map((member, i) => Object.assign(member, { name: `postgres-${i + 1}` }));
  return {
    url: `postgres://reach@${members.map(({ port }) => `127.0.0.1:${port}`).join(",")}/postgres`,
    members,
    stop,
    primary: () => primary,
    standby: () => standby,
    caughtUp,
    promote,
    rebuild,

    /** The primary dies, the standby takes its place, and the old primary comes back as the standby. */
    async failOver() {
      await primary.kill();
      await promote();
      await rebuild();
    },
  };
}

/** The rows of one statement, on a connection of its own. */
export async function query({ url }, text) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  try {
    return (await client.query(text)).rows;
  } finally {
    await client.end();
  }
}
