// Which entries a principal's rights reach. `inScope` and `scopeOf` say the same, of a row in hand and in SQL.
import { mayIn, mayInProject, type Principal, patternsIn } from "@agent-reach/protocol";
import { type RawBuilder, sql } from "kysely";
import { stringArray } from "../binary-array.ts";
import { matchingAny } from "../name-patterns.ts";
import type { EntriesTable } from "./tables.ts";

/** Until `lineage` is filled in, a handler's scope lacks the ancestors of its task's entry. */
export interface Reader extends Principal {
  lineage?: ReadonlySet<string> | undefined;
}

export type Placed = Pick<EntriesTable, "id" | "project" | "tree">;

export function readsAll(reader: Principal): boolean {
  return mayIn(reader, "read", "context");
}

/** What the mesh itself makes a handler's entries build on. */
export function isOfTask({ attempt }: Principal, entry: Placed): boolean {
  return entry.id === attempt?.entryId || (entry.tree !== "" && entry.tree === attempt?.tree);
}

export function inScope(reader: Reader, entry: Placed): boolean {
  return isOfTask(reader, entry) || mayInProject(reader, "read", entry.project) || !!reader.lineage?.has(entry.id);
}

/** A condition on a row of `context_entries`. */
export function scopeOf(reader: Reader): RawBuilder<boolean> {
  const { grant, attempt, lineage } = reader;
  if (!grant || readsAll(reader)) return sql`true`;
  const patterns = patternsIn(grant.rights, "read", "context");
  const ways = patterns.map((one) => (one.includes("*") ? matchingAny(sql`project`, [one]) : sql`project = ${one}`));
  if (attempt?.project) ways.push(sql`project = ${attempt.project}`);
  if (attempt?.tree) ways.push(sql`tree = ${attempt.tree}`);
  if (attempt?.entryId) ways.push(sql`id = ${attempt.entryId}`);
  if (lineage) ways.push(sql`id = any(${stringArray("text", [...lineage])}::text[])`);
  return ways.length === 0 ? sql`false` : sql`(${sql.join(ways, sql` or `)})`;
}
