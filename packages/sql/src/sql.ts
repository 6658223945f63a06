import type { Examinable } from "@agent-reach/protocol";
import type { Kysely } from "kysely";

/**
 * The SQL port: Postgres, through Kysely. Services may share one, and each touches only its own tables.
 *
 * Both drivers give the same values: `int8` as a number (so keep it a safe integer), `bytea` as a `Buffer`,
 * an array as an array and `jsonb` parsed. Parameters are the same, but for `jsonb`, which is passed as JSON text.
 * `text` refuses NUL, and `jsonb` reorders keys: users' payloads belong in neither `jsonb` nor, unless JSON, `text`.
 *
 * A query that cannot reach the database, or passes the request timeout, fails with a `ReachError` whose reason is
 * `UNAVAILABLE`, and may or may not have been applied. One with a value that no column can hold fails with
 * `INVALID_ARGUMENT`. Any other failure is an `Error` whose `code` is the SQLSTATE.
 * PGlite has one connection, which a transaction holds: inside one, never query through anything else.
 */
export interface Sql extends Examinable {
  /**
   * Applies those of a service's migrations that the database lacks, all or none, and gives its tables.
   * Replicas may do so at once. A database that a newer release has migrated is refused.
   */
  migrate<Tables>(service: string, migrations: readonly Migration[]): Promise<Kysely<Tables>>;
  /** Whether the database can be reached just now. */
  ready(): boolean;
  close(): Promise<void>;
}

/** SQL statements, separated by semicolons. Its place in the list is its version, so a released one never changes. */
export type Migration = string;
