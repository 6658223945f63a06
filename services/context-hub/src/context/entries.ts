import { isDeepStrictEqual } from "node:util";
import { checkId, type Principal, quote, ReachError, toPayload } from "@agent-reach/protocol";
import type { EntrySchema, GetEntryRequest } from "@agent-reach/protocol/context";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { type Selectable, sql } from "kysely";
import { type Db, type EntriesTable, nowMs } from "../tables.ts";
import type { Draft } from "./draft.ts";

export type Entry = MessageInitShape<typeof EntrySchema>;

const described = [
  "id",
  "type",
  "summary",
  "tags",
  "parent_ids",
  "author",
  "task_id",
  "trace_id",
  "created_at_ms",
] as const;
export type EntryRow = Pick<Selectable<EntriesTable>, (typeof described)[number]> & { content?: string | undefined };

/** More than a field's tag and length take in a message. */
const fieldOverheadBytes = 16;

export function toEntry(row: EntryRow): Entry {
  return {
    id: row.id,
    type: row.type,
    content: row.content === undefined ? undefined : toPayload(row.content),
    summary: row.summary,
    tags: row.tags,
    parentIds: row.parent_ids,
    author: row.author,
    taskId: row.task_id,
    traceId: row.trace_id,
    createdAtMs: BigInt(row.created_at_ms),
  };
}

export function noSuchEntry(namespace: string, id: string, what: string = "context entry"): ReachError {
  return new ReachError(
    "NOT_FOUND",
    `the ${what} ${quote(id)} is not in the namespace ${quote(namespace)}; use the id that a write gave there`,
  );
}

export async function readEntry(db: Db, namespace: string, { id, omitContent }: GetEntryRequest): Promise<Entry> {
  checkId("the entry's id", id);
  const row = await findEntry(db, namespace, id, !omitContent);
  if (!row) throw noSuchEntry(namespace, id);
  return toEntry(row);
}

export async function writeEntry(db: Db, { namespace, identity, attempt }: Principal, draft: Draft): Promise<Entry> {
  const row = { ...draft, author: identity, task_id: attempt?.taskId ?? "", trace_id: attempt?.traceId ?? "" };
  if (row.trace_id !== "") checkId("metadata reach-trace", row.trace_id);
  const bytes = Object.values(row)
    .flat()
    .reduce((sum, text) => sum + Buffer.byteLength(text) + fieldOverheadBytes, 0);
  const values = { ...row, namespace, bytes, created_at_ms: nowMs };

  // One statement, so that the parents which it finds are older than the `seq` that it draws.
  const { rows } = await sql<{ missing: string | null; created_at_ms: number | null }>`
    with missing as (
      select parent from unnest(${draft.parent_ids}::text[]) parent
      where (select true from context_entries where namespace = ${namespace} and id = parent) is null
      limit 1
    ), written as (
      insert into context_entries (${sql.join(Object.keys(values).map(sql.ref))})
      select ${sql.join(Object.values(values))} where not exists (select from missing)
      on conflict do nothing
      returning created_at_ms
    )
    select (select parent from missing) as missing, (select created_at_ms from written)`.execute(db);
  const { missing, created_at_ms } = rows[0] ?? {};
  if (missing) throw noSuchEntry(namespace, missing, "parent entry");
  if (created_at_ms) return toEntry({ ...row, created_at_ms });

  const stored = await findEntry(db, namespace, draft.id, true);
  const differing = (Object.keys(draft) as (keyof Draft)[]).find(
    (key) => !isDeepStrictEqual(stored?.[key], draft[key]),
  );
  if (stored && !differing) return toEntry(stored);
  throw new ReachError(
    "IDEMPOTENCY_CONFLICT",
    `the entry ${quote(draft.id)} is already stored, and differs in its ${differing}; entries never change, so use a new id`,
  );
}

function findEntry(db: Db, namespace: string, id: string, withContent: boolean): Promise<EntryRow | undefined> {
  return db
    .selectFrom("context_entries")
    .select(described)
    .$if(withContent, (query) => query.select("content"))
    .where("namespace", "=", namespace)
    .where("id", "=", id)
    .executeTakeFirst();
}
