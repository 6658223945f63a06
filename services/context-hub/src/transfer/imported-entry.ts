// An entry from another mesh: the row that it makes, and what becomes of it if its id is taken.
import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { demandInProject, type Limits, type Principal, quote, ReachError } from "@agent-reach/protocol";
import { type Entry, NewEntrySchema, Retention } from "@agent-reach/protocol/context";
import { ImportOutcome } from "@agent-reach/protocol/transfer";
import { create } from "@bufbuild/protobuf";
import { type RawBuilder, sql } from "kysely";
import { checkDraft } from "../entries/draft.ts";
import type { NewRow } from "../entries/insert.ts";
import { type EntryRow, entryColumns } from "../entries/row.ts";
import { canSee } from "../entries/visibility.ts";
import { checkOrigin, checkTime } from "./importing.ts";

/** With a digest in place of the content, which may be far larger than what it is compared with. */
export type Stored = EntryRow & { seq: number; digest: string };
export const storedColumns: RawBuilder<unknown> = sql`${entryColumns(true)}, seq,
  encode(sha256(convert_to(content || coalesce(reference, ''), 'UTF8')), 'hex') as digest`;

/** No identity is empty, so a row with this author and an empty audience is hidden from all. */
export const nobody = "";

export function toRow(entry: Entry, limits: Limits): NewRow {
  if (entry.hidden) {
    // Transient, so that it stays only while something is built on it.
    const place = { parentIds: entry.parentIds, visibleTo: { names: [] }, retention: Retention.TRANSIENT };
    const draft = checkDraft(entry.id, create(NewEntrySchema, place), limits);
    return { ...draft, author: nobody, task_id: "", trace_id: "", tree: "", lifetimeMs: limits.transientRetentionMs };
  }
  const draft = checkDraft(entry.id, entry, limits);
  const createdAtMs = checkTime("the entry's time", entry.createdAtMs);
  const transient = draft.retention === Retention.TRANSIENT;
  const lifetimeMs = transient ? checkTime("the entry's expiry", entry.expiresAtMs) - createdAtMs : 0;
  const erasedAtMs = entry.erasedAtMs ? checkTime("the time of the entry's erasure", entry.erasedAtMs) : undefined;
  const invalid = (fault: string) =>
    new ReachError("INVALID_ARGUMENT", `the entry ${quote(entry.id)} ${fault}; give it as it was exported`);
  if (transient ? lifetimeMs <= 0 : entry.expiresAtMs !== 0n) {
    throw invalid(transient ? "expires before it was written" : "has an expiry, and is not transient");
  }
  if (draft.retention === Retention.PROJECT && draft.project === "")
    throw invalid("is kept with a project, and has none");
  if (erasedAtMs && (draft.content !== "null" || draft.reference || draft.summary || draft.tags.length > 0)) {
    throw invalid("is erased, and still has a content, a summary or tags");
  }
  return { ...draft, ...checkOrigin(entry), tree: "", createdAtMs, lifetimeMs, erasedAtMs };
}

export function judgeAgainst(stored: Stored, row: NewRow, importer: Principal): ImportOutcome {
  const expectSame = (fields: Record<string, [unknown, unknown]>): void => {
    const field = Object.entries(fields).find(([, [there, given]]) => !isDeepStrictEqual(there, given))?.[0];
    if (field === undefined) return;
    throw new ReachError(
      "IDEMPOTENCY_CONFLICT",
      `the namespace ${quote(importer.namespace)} has another entry with the id ${quote(row.id)}, which differs in ` +
        `its ${field}; entries never change, so import into another namespace`,
    );
  };
  expectSame({ parents: [stored.parent_ids, row.parent_ids] });
  if (row.author === nobody) return ImportOutcome.UNCHANGED;
  if (stored.author === nobody) {
    // Nothing says which project a placeholder stands in, and any project's entries may build on it.
    demandInProject(importer, "admin", "");
    return ImportOutcome.FILLED;
  }
  // To say whether the rest agrees would let anyone test guesses at a hidden entry.
  if (!canSee(importer, stored)) return ImportOutcome.UNCOMPARED;

  if (!stored.erased_at_ms && !row.erasedAtMs) {
    const digest = createHash("sha256")
      .update(row.content)
      .update(row.reference ?? "");
    expectSame({
      content: [stored.digest, digest.digest("hex")],
      summary: [stored.summary, row.summary],
      tags: [stored.tags, row.tags],
    });
  }
  expectSame({
    type: [stored.type, row.type],
    project: [stored.project, row.project],
    retention: [stored.retention, row.retention],
    visibleTo: [stored.visible_to, row.visible_to],
    author: [stored.author, row.author],
    task: [stored.task_id, row.task_id],
    trace: [stored.trace_id, row.trace_id],
    time: [stored.created_at_ms, row.createdAtMs],
    expiry: [(stored.expires_at_ms ?? stored.created_at_ms) - stored.created_at_ms, row.lifetimeMs],
  });
  return row.erasedAtMs && !stored.erased_at_ms ? ImportOutcome.ERASED : ImportOutcome.UNCHANGED;
}
