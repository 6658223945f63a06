import { resolve } from "node:path";
import { backoffMs, type Limits, messageOf, pause, ReachError } from "@agent-reach/protocol";
import { sql } from "kysely";
import { Connections } from "./connections.ts";
import { lockFolder } from "./folder-lock.ts";
import { migrate } from "./migrate.ts";
import { PgliteThread } from "./pglite-thread.ts";
import type { Migration, Sql } from "./sql.ts";

export interface PgliteOptions {
  /** With none, the database lives in memory. */
  dir?: string | undefined;
  limits: Limits;
  warn?: (message: string) => void;
}

const schema = "reach";

/** PGlite blocks its thread, so it gets one of its own, and is spoken to as a server is. One that crashes is replaced. */
export async function openPglite({ limits, warn = () => {}, ...options }: PgliteOptions): Promise<Sql> {
  const dir = options.dir === undefined ? undefined : resolve(options.dir);
  const name = dir === undefined ? "the embedded database" : `the embedded database in ${dir}`;
  const cannotOpen = (error: unknown): string =>
    `cannot open ${name} (${messageOf(error)})` +
    (dir === undefined ? "" : "; restore the data folder from a copy, or move it away to start afresh");
  const lock = dir === undefined ? undefined : await lockFolder(dir);
  let thread = new PgliteThread(dir);
  try {
    await thread.opened;
  } catch (error) {
    await lock?.release();
    throw new ReachError("UNAVAILABLE", cannotOpen(error), { retryable: false });
  }

  const connectTo = (target: () => PgliteThread): Connections =>
    new Connections({
      name,
      schema,
      timeoutMs: limits.requestTimeoutMs,
      // Whatever is left out here, pg would take from the PG* variables, which are meant for some other database.
      pool: { max: 1, idleTimeoutMillis: 0, host: "pglite", user: "postgres", database: "postgres", ssl: false },
      dial: () => target().dial(),
    });
  const connections = connectTo(() => thread);
  const migrated = new Map<string, readonly Migration[]>();
  const closing = new AbortController();
  let newest = thread;

  /** A database in memory comes back empty, so no query reaches it until it has its tables again. */
  async function replaceThread(): Promise<void> {
    newest = new PgliteThread(dir);
    const own = connectTo(() => newest);
    try {
      await newest.opened;
      for (const [service, migrations] of migrated) await migrate(own, schema, service, migrations);
      await own.close();
      thread = newest;
    } catch (error) {
      await own.close();
      await newest.close(limits.shutdownMs);
      if (!closing.signal.aborted) warn(cannotOpen(error));
    }
  }

  async function supervise(): Promise<void> {
    const { signal } = closing;
    for (let cause = await thread.ended; !signal.aborted; cause = await thread.ended) {
      warn(`${name} crashed (${messageOf(cause)}), and is being started again${dir === undefined ? ", empty" : ""}`);
      for (let failures = 1; !thread.running; failures++) {
        await pause(backoffMs(failures, 100, 30_000), signal);
        if (signal.aborted) return;
        await replaceThread();
      }
    }
  }
  const supervising = supervise();

  return {
    name,
    async examine() {
      await sql`select`.execute(connections.tables());
      const check = "persistence";
      if (dir !== undefined) return [{ level: "ok", check, message: "it survives a crash, but not a power loss" }];
      const message = "it is ephemeral: its history, context and policies are lost when it stops";
      return [{ level: "warning", check, message, nextStep: 'run "reach dev" without --ephemeral to keep them' }];
    },
    async migrate<Tables>(service: string, migrations: readonly Migration[]) {
      const tables = await migrate<Tables>(connections, schema, service, migrations);
      migrated.set(service, migrations);
      return tables;
    },
    ready: () => thread.running && !closing.signal.aborted,
    async close() {
      closing.abort();
      await connections.close();
      await newest.close(limits.shutdownMs);
      await supervising;
      await lock?.release();
    },
  };
}
