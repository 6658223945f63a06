import { Socket } from "node:net";
import { type Limits, messageOf, pause, ReachError } from "@agent-reach/protocol";
import { sql } from "kysely";
import pg from "pg";
import { Connections } from "./connections.ts";
import { migrate } from "./migrate.ts";
import { examinePostgres } from "./postgres-checkup.ts";
import type { Sql } from "./sql.ts";

export interface PostgresOptions {
  url: string;
  /** Names the schema. */
  mesh: string;
  limits: Limits;
  warn(message: string): void;
}

const maxConnections = 10;
const probeIntervalMs = 1_000;

export async function openPostgres({ url, mesh, limits, warn }: PostgresOptions): Promise<Sql> {
  const { host, port, database } = new pg.Client({ connectionString: url });
  const name = `Postgres at ${host}:${port}/${database}`;
  const connections = new Connections({
    name,
    schema: mesh,
    timeoutMs: limits.requestTimeoutMs,
    pool: { connectionString: url, max: maxConnections, keepAlive: true, fallback_application_name: `reach:${mesh}` },
    dial: () => new Socket(),
  });
  const db = connections.tables();
  try {
    const { rows } = await sql<{ server_encoding: string }>`show server_encoding`.execute(db);
    const encoding = rows[0]?.server_encoding;
    // SQL_ASCII stores bytes as they come.
    if (encoding !== "UTF8" && encoding !== "SQL_ASCII") {
      throw new ReachError("INVALID_ARGUMENT", `${name} is encoded in ${encoding}; create the database with UTF8`);
    }
  } catch (error) {
    await connections.close();
    throw error;
  }

  const closing = new AbortController();
  let reachable = true;
  const probe = async (): Promise<void> => {
    while (!closing.signal.aborted) {
      try {
        await sql`select`.execute(db);
        reachable = true;
      } catch (error) {
        if (reachable && !closing.signal.aborted) warn(`${messageOf(error)}; reconnecting`);
        reachable = false;
      }
      await pause(probeIntervalMs, closing.signal);
    }
  };
  void probe();
  return {
    name,
    examine: () => examinePostgres(db),
    migrate: (service, migrations) => migrate(connections, mesh, service, migrations),
    ready: () => reachable && !closing.signal.aborted,
    close() {
      closing.abort();
      return connections.close();
    },
  };
}
