import { frameBytes, ReachError, splitBatch } from "@agent-reach/protocol";
import { type EntryFilter, EntryFilterSchema, type SearchEntriesRequest } from "@agent-reach/protocol/search";
import { create } from "@bufbuild/protobuf";
import { type RawBuilder, sql } from "kysely";
import { blobsIn } from "../entries/content.ts";
import { findEntries } from "../entries/read.ts";
import { bytesColumn, type Entry, type EntryRow, entryColumns, toEntry } from "../entries/row.ts";
import type { Reader } from "../entries/scope.ts";
import { doubtAbout } from "../entries/spelling.ts";
import { seenBy } from "../entries/visibility.ts";
import type { Hub } from "../hub.ts";
import { fingerprintOf, type Place, readCursor, writeCursor } from "./cursor.ts";
import { conditionsOf } from "./filter.ts";
import { maxQueryBytes, queryWordsOf } from "./query-words.ts";
import { type Ranking, rankingOf, standardsFor } from "./ranking.ts";
import { countHolders } from "./rarity.ts";
import { unpackedTerms } from "./tsquery.ts";

interface Page {
  entries: Entry[];
  next?: string;
  warning?: string | undefined;
}

type Hit = Place & { bytes: number };

const defaultLimit = 20;
const maxLimit = 1_000;

export async function searchEntries({ db, limits }: Hub, reader: Reader, request: SearchEntriesRequest): Promise<Page> {
  checkSizes(request);
  const { query, filter = create(EntryFilterSchema), page, omitContent } = request;
  const limit = request.limit || defaultLimit;
  const conditions = [sql`namespace = ${reader.namespace}`, seenBy(reader), ...conditionsOf(filter)];
  const listing = query.trim() === "";
  const words = queryWordsOf(query);
  const fingerprint = fingerprintOf([reader.namespace, reader.identity, listing, words, filter]);
  const after = page === "" ? undefined : readCursor(page, fingerprint, words.length);
  const passing = sql`id, created_at_ms, ${bytesColumn(omitContent)} from context_entries where ${sql.join(conditions, sql` and `)}`;

  for (const standard of after ? [after] : standardsFor(await countHolders(db, reader, words))) {
    const ranking = rankingOf(words, standard);
    if (!listing && !ranking) continue;
    const ordered = ranking ? best(passing, ranking, after) : newest(passing, filter, after);
    // One more than the limit shows whether others follow.
    const { rows: hits } = await sql<Hit>`
      select id, score, created_at_ms as "createdAtMs", bytes from ${ordered} limit ${limit + 1}`.execute(db);
    const [fitting] = splitBatch(hits, (hit) => hit.bytes, frameBytes, limit);
    if (!fitting) continue;

    const ids = fitting.map(({ id }) => id);
    const rows = await findEntries<EntryRow>(db, reader.namespace, ids, entryColumns(omitContent));
    // The reader will fetch all the blobs of a page at once.
    const [shown = []] = splitBatch(rows, blobBytesOf, limits.maxPayloadBytes);
    const last = shown.length < rows.length ? hits.find(({ id }) => id === shown.at(-1)?.id) : fitting.at(-1);
    const entries = shown.map((row) => toEntry(row, reader));
    if (last === hits.at(-1)) return { entries };
    return { entries, next: writeCursor(fingerprint, { ...standard, ...(last as Hit) }) };
  }
  const doubt = filter.types.map(doubtAbout).find(Boolean);
  return { entries: [], warning: doubt && `the filter's type ${doubt}` };
}

function blobBytesOf(row: EntryRow): number {
  return blobsIn({ content: "null", ...row }).reduce((sum, { size }) => sum + size, 0);
}

function best(passing: RawBuilder<unknown>, ranking: Ranking, after: Place | undefined): RawBuilder<unknown> {
  const beyond = after
    ? sql`(score, created_at_ms, id) < (${after.score}, ${after.createdAtMs}, ${after.id})`
    : sql`true`;
  return sql`(
    select id, created_at_ms, bytes, ${ranking.score} as score
    from (select ${unpackedTerms}, ${passing} and ${ranking.candidate} offset 0) candidates
    where ${ranking.matches} offset 0
  ) hits where ${beyond} order by score desc, created_at_ms desc, id desc`;
}

function newest(passing: RawBuilder<unknown>, filter: EntryFilter, after: Place | undefined): RawBuilder<unknown> {
  const beyond = after
    ? sql`created_at_ms <= ${after.createdAtMs} and (created_at_ms < ${after.createdAtMs} or id < ${after.id})`
    : sql`true`;
  // The planner takes any rare member of an array for one in 200, and would read all entries by age in the hope of it.
  const byOwnIndex = filter.parentId !== "" || filter.tags.length > 0 ? sql`offset 0` : sql``;
  return sql`(select 0 as score, ${passing} ${byOwnIndex}) hits where ${beyond} order by created_at_ms desc, id desc`;
}

function checkSizes({ query, limit }: SearchEntriesRequest): void {
  const bytes = Buffer.byteLength(query);
  if (bytes > maxQueryBytes) {
    throw new ReachError(
      "TOO_LARGE",
      `the query is ${bytes} bytes, and the limit is ${maxQueryBytes}; use fewer words`,
    );
  }
  if (limit > maxLimit) {
    throw new ReachError(
      "TOO_LARGE",
      `${limit} entries were asked for, and the limit is ${maxLimit}; ask page by page`,
    );
  }
}
