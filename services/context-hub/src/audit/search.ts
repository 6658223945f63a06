import { frameBytes } from "@agent-reach/protocol";
import {
  AuditFilterSchema,
  AuditLineSchema,
  type SearchAuditRequest,
  type SearchAuditResponseSchema,
} from "@agent-reach/protocol/audit";
import { create, fromBinary, type MessageInitShape } from "@bufbuild/protobuf";
import { sql } from "kysely";
import type { Db } from "../tables.ts";
import { type Source, sourcesOf } from "./sources.ts";

interface Row {
  at: number;
  id: string;
  is_task: boolean;
  /** Null, as are the payloads, for a row that begins past a frame's end. */
  body: Buffer | null;
  input: Buffer;
  output: Buffer;
}

/** Rows of one source that are read for a page. An index on the token would be paid for by every task. */
export const maxScannedRows = 20_000;
/** Enough for the greatest page where most rows match. An export would otherwise count past each row twenty times. */
const denseRows = 2_000;

/** The router has checked the request. */
export async function searchAudit(
  db: Db,
  namespace: string,
  { filter = create(AuditFilterSchema), limit, after }: SearchAuditRequest,
): Promise<MessageInitShape<typeof SearchAuditResponseSchema>> {
  const sources = await sourcesOf(db, namespace, filter);
  if (sources.length === 0) return {};
  const since = Number(filter.sinceAtMs ?? 0);
  const [afterMs, afterId] = after ? [Number(after.atMs), after.id] : [Number.MAX_SAFE_INTEGER, ""];
  const floor = Math.max(since, await floorOf(db, sources, afterMs));

  // One more than the limit shows whether others follow.
  const order = sql`order by at desc, id desc`;
  const parts = sources.map(
    ({ table, time, columns, indexed, scanned }) => sql`(
      select ${time} as at, id, ${columns} from ${table}
      where ${sql.join([...indexed, ...scanned], sql` and `)} and ${time} between ${floor} and ${afterMs}
        and (${time} < ${afterMs} or id < ${afterId})
      ${order} limit ${limit + 1})`,
  );
  const { rows } = await sql<Row>`
    select at, id, is_task,
      case when fits then body end as body, case when fits then input end as input, case when fits then output end as output
    from (
      select *, coalesce(sum(length(body) + length(input) + length(output))
        over (${order} rows between unbounded preceding and 1 preceding), 0) < ${frameBytes} as fits
      from (${sql.join(parts, sql` union all `)}) found ${order} limit ${limit + 1}
    ) page ${order}`.execute(db);

  const page = rows.slice(0, limit).flatMap(({ body, ...row }) => (body ? [{ ...row, body }] : []));
  const last = page.length < rows.length ? page.at(-1) : floor > since ? { at: floor, id: "" } : undefined;
  return {
    lines: page.filter((row) => !row.is_task).map(({ body }) => fromBinary(AuditLineSchema, body)),
    tasks: page
      .filter((row) => row.is_task)
      .map(({ id, body, input, output }) => ({
        id,
        record: `${body}`,
        inputJson: `${input}`,
        outputJson: `${output}`,
      })),
    horizon: last && { atMs: BigInt(last.at), id: last.id },
  };
}

/** The time down to which one page looks. It is before `beforeMs`, so every page gets further. */
async function floorOf(db: Db, sources: Source[], beforeMs: number): Promise<number> {
  const floors = sources.map(
    ({ table, time, indexed, isSparse }) => sql`(
      select ${time} from ${table} where ${sql.join(indexed, sql` and `)} and ${time} < ${beforeMs}
      order by ${time} desc offset ${isSparse ? maxScannedRows : denseRows} limit 1)`,
  );
  const { rows } = await sql<{ at: number }>`select greatest(0, ${sql.join(floors)}) as at`.execute(db);
  return rows[0]?.at ?? 0;
}
