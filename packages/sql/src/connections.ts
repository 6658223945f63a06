import type { Duplex } from "node:stream";
import { messageOf, pause, ReachError } from "@agent-reach/protocol";
import { Kysely, PostgresDialect, type PostgresPoolClient } from "kysely";
import pg from "pg";

export interface ConnectionsOptions {
  /** Names the database in errors. */
  name: string;
  schema: string;
  /** The deadline of getting a connection, and of each query. */
  timeoutMs: number;
  pool: pg.PoolConfig;
  /** What may differ from one connection to the next, such as its server. */
  target?(): pg.ClientConfig;
  /** Makes what one connection speaks Postgres's wire protocol over. */
  dial(): Duplex;
  /** Called when a connection that nobody has borrowed breaks. */
  onBreak?(): void;
}

/** SQLSTATEs that blame the server rather than the query: connection, resources, shutdown or timeout, read-only. */
const outageCodes = /^(08|53|57|25006|25P03)/;
const goodbyeMs = 500;

export const readOnly = "it is read-only";

export function causeOf(error: unknown): string {
  // A name with several addresses fails with one error for each, and no message of its own.
  return messageOf(error instanceof AggregateError ? error.errors[0] : error).trim();
}

const types = new pg.TypeOverrides();
const [int8, int8Array, textArray] = [20, 1016, 1009];
const parseTextArray: (text: string) => (string | null)[] = pg.types.getTypeParser(textArray);
types.setTypeParser(int8, Number);
types.setTypeParser(int8Array, (text: string) => parseTextArray(text).map((item) => item && Number(item)));

/** A pool with deadlines. Both drivers use it, which is why their values and errors are the same. */
export class Connections {
  readonly #options: ConnectionsOptions;
  readonly #pool: pg.Pool;
  readonly #streams = new Set<Duplex>();
  #asked = 0;

  constructor(options: ConnectionsOptions) {
    this.#options = options;
    this.#pool = new pg.Pool({
      ...options.pool,
      Client: class extends pg.Client {
        constructor(config?: pg.ClientConfig) {
          super({ ...config, ...options.target?.() });
        }
      },
      types,
      connectionTimeoutMillis: options.timeoutMs,
      stream: () => {
        const stream = options.dial();
        this.#streams.add(stream);
        return stream.once("close", () => this.#streams.delete(stream));
      },
      onConnect: (client) => this.#prepare(client),
    });
    // An idle connection that breaks is dropped, and the next query dials again.
    this.#pool.on("error", () => options.onBreak?.());
  }

  tables<Tables>(timeoutMs: number = this.#options.timeoutMs): Kysely<Tables> {
    const pool = { connect: () => this.#lend(timeoutMs), end: async () => {} };
    return new Kysely<Tables>({ dialect: new PostgresDialect({ pool }) });
  }

  /** How many times a connection has been asked for, and whether any is still awaited or in use. */
  get usage(): { asked: number; busy: boolean } {
    const { totalCount, idleCount } = this.#pool;
    return { asked: this.#asked, busy: totalCount > idleCount };
  }

  /** Queries that have not ended within a moment fail. */
  async close(): Promise<void> {
    if (this.#pool.ending) return;
    const ended = new AbortController();
    void this.#pool.end().then(() => ended.abort());
    await pause(goodbyeMs, ended.signal);
    this.hangUp();
  }

  /** Ends every connection, and with it any query under way. Later queries dial again. */
  hangUp(): void {
    for (const stream of this.#streams) stream.destroy();
  }

  async #prepare(client: pg.ClientBase): Promise<void> {
    const { schema, timeoutMs } = this.#options;
    // With no listener, a lent connection that breaks would crash the process. Its query fails too.
    client.on("error", () => {});
    // The server must give up when we do, or a vanished client's locks would stay. Compiling only slows our queries.
    const settings = `
      set search_path = ${pg.escapeIdentifier(schema)};
      set statement_timeout = ${timeoutMs};
      set idle_in_transaction_session_timeout = ${timeoutMs};
      set jit = off;
      show transaction_read_only`;
    // Several statements give a result each.
    const results = (await client.query(withDeadline(settings, [], timeoutMs))) as unknown as pg.QueryResult[];
    // A standby would answer reads with the past: a token that has since been revoked, or no task where there is one.
    if (results.at(-1)?.rows[0].transaction_read_only === "on") throw new Error(readOnly);
  }

  async #lend(timeoutMs: number): Promise<PostgresPoolClient> {
    this.#asked++;
    const client = await this.#pool.connect().catch((error) => {
      throw this.#outage(error);
    });
    let broken: ReachError | undefined;
    const query = async (text: string, values: unknown[]): Promise<pg.QueryResult> => {
      // The rollback that follows a timeout would otherwise wait for a deadline of its own.
      if (broken) throw broken;
      try {
        return await client.query(withDeadline(text, values, timeoutMs));
      } catch (error) {
        if (error instanceof pg.DatabaseError && !outageCodes.test(error.code ?? "")) throw refusalIn(error);
        broken = this.#outage(error);
        throw broken;
      }
    };
    // The cast is for the overload that takes a cursor, which no dialect here is given.
    return { query, release: () => client.release(broken) } as unknown as PostgresPoolClient;
  }

  #outage(error: unknown): ReachError {
    return new ReachError("UNAVAILABLE", `${this.#options.name} is unavailable (${causeOf(error)})`);
  }
}

/** SQLSTATEs that blame a value: a NUL in text or in JSON, a number out of range, a key too long for its index. */
const valueCodes = /^(22021|22P05|22003|54000)$/;

/** Services check what users give them, and name the field. This is for what routers give, which they take on trust. */
function refusalIn(error: pg.DatabaseError): Error {
  if (!valueCodes.test(error.code ?? "")) return error;
  return new ReachError("INVALID_ARGUMENT", `the database refuses a value of this request (${error.message})`);
}

function withDeadline(text: string, values: unknown[], timeoutMs: number): pg.QueryConfig & { query_timeout: number } {
  return { text, values, query_timeout: timeoutMs };
}
