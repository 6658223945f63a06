import type { PGlite } from "@electric-sql/pglite";

/** What a start after a kill may have to replay. */
const checkpointBytes = 32 * 1024 * 1024;

/**
 * Does what a server's background processes would, since PGlite has none. Without it the write-ahead log would grow
 * for good, deleted rows would keep their space, and queries would be planned blind.
 */
export async function keepUp(db: PGlite): Promise<void> {
  const due = await db.query<{ command: string }>(`
    select 'vacuum analyze ' || oid::regclass as command from pg_class
    where relkind = 'r' and relnamespace = to_regnamespace(current_schema)
      and pg_relation_size(oid) + coalesce(pg_relation_size(nullif(reltoastrelid, 0)), 0) > 8192 * (
        128 + 1.5 * (relpages + coalesce((select relpages from pg_class toast where oid = pg_class.reltoastrelid), 0))
      )
    union all
    select 'checkpoint' from pg_control_checkpoint() where pg_current_wal_lsn() - redo_lsn > ${checkpointBytes}`);
  for (const { command } of due.rows) await db.exec(command);
}
