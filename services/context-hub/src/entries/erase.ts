import { demandInProject, type Principal } from "@agent-reach/protocol";
import { sql } from "kysely";
import { type Db, inNamespaceByKey, nowMs } from "../tables.ts";
import { findEntry } from "./read.ts";
import { inScope } from "./scope.ts";
import { canSee, hiddenFrom } from "./visibility.ts";

export async function eraseEntry(db: Db, eraser: Principal, id: string): Promise<void> {
  const row = await findEntry(db, eraser.namespace, id, true);
  // An anonymous author cannot read its entry, but must be able to take it back.
  if (!canSee(eraser, row) && !(row.author === eraser.identity && inScope(eraser, row))) throw hiddenFrom(eraser, id);
  demandInProject(eraser, "admin", row.project);
  await sql`
    update context_entries
    set content = 'null', reference = null, blob_ids = null, excerpt = null, summary = '', tags = '{}', terms = '',
      erased_at_ms = ${nowMs}
    where id = ${id} and ${inNamespaceByKey(eraser.namespace)} and erased_at_ms is null`.execute(db);
}
