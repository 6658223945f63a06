import { anonymous, type Principal, quote, ReachError } from "@agent-reach/protocol";
import { type RawBuilder, sql } from "kysely";
import type { EntriesTable } from "./tables.ts";

// Both forms say the same: an entry with an audience is for those that it names and for its author. Callers that give
// no identity all share one, so none of them counts as an author.

export function canSee({ identity }: Principal, entry: Pick<EntriesTable, "author" | "visible_to">): boolean {
  const { author, visible_to: audience } = entry;
  return audience === null || audience.includes(identity) || (author === identity && identity !== anonymous);
}

/** A condition on a row of `context_entries`. */
export function seenBy({ identity }: Principal): RawBuilder<boolean> {
  const written = identity === anonymous ? sql`false` : sql`author = ${identity}`;
  return sql`(visible_to is null or ${identity} = any(visible_to) or ${written})`;
}

export function hiddenFrom({ identity }: Principal, id: string): ReachError {
  return new ReachError(
    "PERMISSION_DENIED",
    `the context entry ${quote(id)} is hidden from ${quote(identity)}; only those whom its author named can read it`,
  );
}
