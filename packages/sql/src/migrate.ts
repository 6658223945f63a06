import { ReachError } from "@agent-reach/protocol";
import { type Kysely, sql } from "kysely";
import type { Connections } from "./connections.ts";
import type { Migration } from "./sql.ts";

interface Versions {
  schema_versions: { service: string; version: number };
}

/** Indexing a large table takes far longer than a request may. */
const migrationTimeoutMs = 30 * 60_000;

export async function migrate<Tables>(
  connections: Connections,
  schema: string,
  service: string,
  migrations: readonly Migration[],
): Promise<Kysely<Tables>> {
  const transaction = connections.tables<Versions>(migrationTimeoutMs).transaction();
  await transaction.setIsolationLevel("read committed").execute(async (db) => {
    await sql`set local statement_timeout = ${sql.lit(migrationTimeoutMs)}`.execute(db);
    // One lock for all services, since the first to come makes the schema and the table of versions.
    await sql`select pg_advisory_xact_lock(hashtextextended(${`agent-reach:${schema}`}, 0))`.execute(db);
    // "if not exists" would ask for the right to create schemas even where an operator has made this one.
    const found = await sql`select from pg_namespace where nspname = ${schema}`.execute(db);
    if (found.rows.length === 0) await db.schema.createSchema(schema).execute();
    await sql`create table if not exists schema_versions (service text primary key, version int not null)`.execute(db);

    const row = await db.selectFrom("schema_versions").selectAll().where("service", "=", service).executeTakeFirst();
    const version = row?.version ?? 0;
    if (version > migrations.length) {
      throw new ReachError(
        "VERSION_CONFLICT",
        `a newer release has migrated the tables of ${service} to version ${version}, ` +
          `and this one knows up to ${migrations.length}; upgrade agent-reach`,
      );
    }
    if (version === migrations.length) return;
    for (const migration of migrations.slice(version)) await sql.raw(migration).execute(db);
    await db
      .insertInto("schema_versions")
      .values({ service, version: migrations.length })
      .onConflict((conflict) => conflict.column("service").doUpdateSet({ version: migrations.length }))
      .execute();
  });
  return connections.tables<Tables>();
}
