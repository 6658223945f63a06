import { anonymous, type Principal, quote, ReachError } from "@agent-reach/protocol";
import { type RawBuilder, sql } from "kysely";
import { inScope, type Placed, type Reader, scopeOf } from "./scope.ts";
import type { EntriesTable } from "./tables.ts";

// Both forms say the same: an entry must be in the reader's scope, and one with an audience is for those that it names
// and for its author. Callers that give no identity all share one, so none of them counts as an author.

export function canSee(reader: Reader, entry: Placed & Pick<EntriesTable, "author" | "visible_to">): boolean {
  const { identity } = reader;
  const { author, visible_to: audience } = entry;
  const addressed = audience === null || audience.includes(identity) || (author === identity && identity !== anonymous);
  return addressed && inScope(reader, entry);
}

/** A condition on a row of `context_entries`. */
export function seenBy(reader: Reader): RawBuilder<boolean> {
  const { identity } = reader;
  const written = identity === anonymous ? sql`false` : sql`author = ${identity}`;
  return sql`((visible_to is null or ${identity} = any(visible_to) or ${written}) and ${scopeOf(reader)})`;
}

/** It is the same whichever the cause, and names no project. */
export function hiddenFrom({ identity, grant }: Principal, id: string, what: string = "context entry"): ReachError {
  const rule = grant
    ? "reading it takes a token that was made with --read context or --read context:ITS-PROJECT, and a place in its visibleTo if it has one"
    : "only those whom its author named can read it";
  return new ReachError("PERMISSION_DENIED", `the ${what} ${quote(id)} is hidden from ${quote(identity)}; ${rule}`);
}
