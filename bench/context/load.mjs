// Fills a hub by SQL, with copies of entries that the hub itself has stored and split into words.
import { createHash } from "node:crypto";
import { entriesFrom } from "./corpus.mjs";

export const chainLength = 100;
/** At any size, this many entries share a ticket, which is the rare word that a selective search looks for. */
export const ticketHolders = 5;
const maxOriginals = 10_000;

export const idOf = (n) => createHash("md5").update(`${n}`).digest("hex");
export const ticketOf = (n, size) => `tk${n % (size / ticketHolders)}`;

/**
 * Entry n builds on the one that is a hundredth of the table before it, so each of the last hundredth ends a chain of
 * 100, no two of whose entries lie together. Ids are hashes, as those of handlers' entries are.
 */
export async function load({ mesh, db }, size) {
  const count = Math.min(size, maxOriginals);
  await Promise.all(entriesFrom(0, count).map((entry) => mesh.context.write(entry)));
  const { rows: indexes } = await db.query(`
    select indexrelid::regclass::text as name, pg_get_indexdef(indexrelid) as definition
    from pg_index where indrelid = 'context_entries'::regclass and not indisprimary`);
  const [stride, tickets] = [size / chainLength, size / ticketHolders];
  await db.query(`
    set maintenance_work_mem = '512MB';
    create temporary table originals as select row_number() over (order by seq) - 1 as place, * from context_entries;
    create index on originals (place);
    delete from context_entries;
    ${indexes.map(({ name }) => `drop index ${name};`).join("\n")}
    insert into context_entries (
      namespace, id, parent_ids, type, author, task_id, trace_id, project, retention, tags, summary, content, bytes,
      terms, created_at_ms
    )
    select namespace, md5(n::text), case when n < ${stride} then '{}' else array[md5((n - ${stride})::text)] end,
      type, 'agent-' || n % 20, md5('task' || n), md5('trace' || n / 10), 'project-' || n / 500, retention, tags,
      summary || ' ' || ticket, content, bytes + 128, terms || (ticket || ':1A')::tsvector,
      ${Date.now() - size * 100} + n::int8 * 100
    from generate_series(0, ${size - 1}) n, concat('tk', n % ${tickets}) ticket,
      lateral (select * from originals where place = n % ${count} limit 1) original;
    ${indexes.map(({ definition }) => `${definition};`).join("\n")}`);
  // What the server would otherwise do by itself, in the middle of the measuring.
  await db.query("vacuum analyze context_entries");
  await db.query("checkpoint");
}
