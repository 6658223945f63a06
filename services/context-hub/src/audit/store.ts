import type { Limits } from "@agent-reach/protocol";
import { AuditLineSchema, type StoredLine } from "@agent-reach/protocol/audit";
import { toBinary } from "@bufbuild/protobuf";
import { sql } from "kysely";
import { removeInPages } from "../remove-in-pages.ts";
import { type Db, nowMs } from "../tables.ts";

export async function storeLines(db: Db, stored: readonly StoredLine[]): Promise<void> {
  const rows = stored
    .flatMap(({ namespace, line }) => (line ? [{ namespace, line }] : []))
    // Two routers may store the same lines at once, and in different orders they could deadlock.
    .sort((a, b) => (a.line.id === b.line.id ? Number(b.line.count - a.line.count) : a.line.id < b.line.id ? -1 : 1))
    // One statement cannot write a row twice, so of lines with one id only the highest count stays.
    .filter(({ line }, at, all) => line.id !== all[at - 1]?.line.id)
    .map(({ namespace, line }) => {
      const { atMs, count, id, kind, outcome, identity, tokenId, capability, act, traceId } = line;
      // A refused name may be any text, and Postgres takes no NUL.
      const texts = [id, namespace, kind, outcome, identity, tokenId, capability, act, traceId].map((text) =>
        text.replaceAll("\0", "\ufffd"),
      );
      return sql`(${sql.join([atMs, count, ...texts, Buffer.from(toBinary(AuditLineSchema, line))])})`;
    });
  if (rows.length === 0) return;
  await sql`
    insert into audit_lines (at_ms, count, id, namespace, kind, outcome, identity, token_id, capability, act, trace_id, line)
    values ${sql.join(rows)}
    on conflict (id) do update set count = excluded.count, line = excluded.line
    where excluded.count > audit_lines.count`.execute(db);
}

/** By time alone, since a stranger's refusals can name any number of namespaces. */
export async function expireLines(
  db: Db,
  { auditRetentionMs, historyRetentionMs }: Limits,
  signal: AbortSignal,
): Promise<void> {
  const kept = [
    ["audit_lines", sql`at_ms`, auditRetentionMs],
    ["shadowed_tasks", sql`ended_at_ms`, historyRetentionMs],
  ] as const;
  for (const [table, time, keptMs] of kept) {
    await removeInPages(db, { table, where: sql`${time} < ${nowMs} - ${keptMs}::int8`, orderBy: time }, signal);
  }
}
