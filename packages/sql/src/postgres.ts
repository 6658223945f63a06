import { Socket } from "node:net";
import { type Limits, messageOf, onBeat, pause, ReachError, Vigil } from "@agent-reach/protocol";
import { type Kysely, sql } from "kysely";
import { Connections } from "./connections.ts";
import { migrate } from "./migrate.ts";
import { examinePostgres } from "./postgres-checkup.ts";
import { findPrimaries } from "./postgres-primary.ts";
import { type PostgresTls, readPostgresUrl } from "./postgres-url.ts";
import type { Sql } from "./sql.ts";

export interface PostgresOptions {
  /** As libpq takes it, with one host or several. */
  url: string;
  tls?: PostgresTls | undefined;
  /** Names the schema. */
  mesh: string;
  limits: Limits;
  warn(message: string): void;
}

const maxConnections = 10;
const probeIntervalMs = 1_000;

/** It fails if no server takes writes at first. Afterwards it stays with one while that does, and then finds another. */
export async function openPostgres({ url, tls, mesh, limits, warn }: PostgresOptions): Promise<Sql> {
  const closing = new AbortController();
  const search = { ...readPostgresUrl(url, tls), timeoutMs: limits.requestTimeoutMs, signal: closing.signal };
  const { name } = search;
  let [primary] = await findPrimaries(search);
  const vigil = new Vigil(limits);
  const connections = new Connections({
    name,
    schema: mesh,
    timeoutMs: limits.requestTimeoutMs,
    pool: { max: maxConnections, keepAlive: true, fallback_application_name: `reach:${mesh}` },
    target: () => primary.way(),
    dial: () => new Socket(),
    onBreak: () => vigil.rouse(),
  });
  const db = connections.tables();
  await checkEncoding(db, name).catch(async (error) => {
    await connections.close();
    throw error;
  });

  let usable = true;
  const lost = (why: string): void => {
    if (usable && !closing.signal.aborted) warn(`${why}; reconnecting`);
    usable = false;
  };
  const takesWrites = async (): Promise<boolean> => {
    try {
      if ((await setting(db, "transaction_read_only")) === "off") return true;
      lost(`${name} has become read-only`);
      // Where one address follows the primary, only a new connection reaches it.
      connections.hangUp();
    } catch (error) {
      lost(messageOf(error));
    }
    return false;
  };
  const move = async (): Promise<boolean> => {
    const earlier = primary;
    [primary] = await findPrimaries(search).catch(() => [earlier] as const);
    // The same server may only have been busy, and its queries are left to end.
    if (primary.address === earlier.address) return false;
    connections.hangUp();
    warn(`${name} has a new primary, ${primary.address}`);
    return true;
  };
  /** Resolves after a second if any query but the probe's was begun meanwhile or is under way, and else after several. */
  const untilProbeIsDue = async (ownAsked: number): Promise<void> => {
    do {
      await pause(onBeat(probeIntervalMs), closing.signal);
      const { asked, busy } = connections.usage;
      if (!usable || busy || asked > ownAsked) vigil.rouse();
    } while (!vigil.look() && !closing.signal.aborted);
  };
  const probe = async (): Promise<void> => {
    while (!closing.signal.aborted) {
      // Side by side, so that a silent server does not hold up the search.
      const moving = !usable && move();
      const ownAsked = connections.usage.asked + 1;
      usable = await takesWrites();
      if (!(await moving)) await untilProbeIsDue(ownAsked);
    }
  };
  void probe();
  return {
    name,
    examine: () => examinePostgres(db, search),
    migrate: (service, migrations) => migrate(connections, mesh, service, migrations),
    ready: () => usable && !closing.signal.aborted,
    close() {
      closing.abort();
      return connections.close();
    },
  };
}

async function checkEncoding(db: Kysely<unknown>, name: string): Promise<void> {
  const encoding = await setting(db, "server_encoding");
  // SQL_ASCII stores bytes as they come.
  if (encoding === "UTF8" || encoding === "SQL_ASCII") return;
  throw new ReachError("INVALID_ARGUMENT", `${name} is encoded in ${encoding}; create the database with UTF8`);
}

async function setting(db: Kysely<unknown>, name: string): Promise<string | undefined> {
  return (await sql<{ value: string }>`select current_setting(${name}) as value`.execute(db)).rows[0]?.value;
}
