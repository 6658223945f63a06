import { once } from "node:events";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { Worker } from "node:worker_threads";
import { type Limits, messageOf, ReachError } from "@agent-reach/protocol";
import { Connections } from "./connections.ts";
import { lockFolder } from "./folder-lock.ts";
import { migrate } from "./migrate.ts";
import { PgliteSocket } from "./pglite-socket.ts";
import type { Sql } from "./sql.ts";

export interface PgliteOptions {
  /** With none, the database lives in memory. */
  dir?: string | undefined;
  limits: Limits;
}

const schema = "reach";

/** PGlite blocks its thread, so it gets one of its own, and is spoken to as a server is. */
export async function openPglite(options: PgliteOptions): Promise<Sql> {
  const dir = options.dir === undefined ? undefined : resolve(options.dir);
  const name = dir === undefined ? "the embedded database" : `the embedded database in ${dir}`;
  const lock = dir === undefined ? undefined : await lockFolder(dir);
  // The process's own flags, such as --input-type, can stop a worker from starting.
  const worker = new Worker(createRequire(import.meta.url).resolve("#pglite-worker"), {
    workerData: dir,
    execArgv: [],
  });
  let stopped: Error | undefined;
  worker.on("error", (error: Error) => {
    stopped = error;
  });
  const exited = new Promise((done) => worker.once("exit", done)).then(() => {
    stopped ??= new Error("it is closed");
  });
  try {
    await once(worker, "message");
  } catch (error) {
    await exited;
    await lock?.release();
    const next = dir === undefined ? "" : "; restore the data folder from a copy, or move it away to start afresh";
    throw new ReachError("UNAVAILABLE", `cannot open ${name} (${messageOf(error)})${next}`, { retryable: false });
  }

  const connections = new Connections({
    name,
    schema,
    timeoutMs: options.limits.requestTimeoutMs,
    // Whatever is left out here, pg would take from the PG* variables, which are meant for some other database.
    pool: { max: 1, idleTimeoutMillis: 0, host: "pglite", user: "postgres", database: "postgres", ssl: false },
    dial: () => new PgliteSocket(worker, stopped),
  });
  return {
    migrate: (service, migrations) => migrate(connections, schema, service, migrations),
    ready: () => stopped === undefined,
    async close() {
      await connections.close();
      worker.postMessage("close");
      await exited;
      await lock?.release();
    },
  };
}
