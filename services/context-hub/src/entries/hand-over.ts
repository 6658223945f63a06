import { HandOverService } from "@agent-reach/protocol/context";
import { type Route, route } from "@agent-reach/service-kit";
import { sql } from "kysely";
import type { Hub } from "../hub.ts";
import { readerOf, withLineage } from "./lineage.ts";
import { lookUp } from "./look-up.ts";
import { findEntry } from "./read.ts";
import { inScope, readsAll, scopeOf } from "./scope.ts";
import { hiddenFrom } from "./visibility.ts";

/** Audiences play no part here: they hold for the handler whatever its task carries. */
export function handOverRoute({ db }: Hub): Route {
  return route(HandOverService, {
    async checkHandOver({ id }, { principal }) {
      const { namespace } = principal;
      const row = await findEntry(db, namespace, id, true);
      const reader = await readerOf(db, principal);
      if (!inScope(reader, row)) throw hiddenFrom(reader, id);
      const project = row.visible_to ? "" : row.project;
      if (readsAll(reader) || row.parent_ids.length === 0) return { project, wholeLineage: true };
      const { rows: beyond } = await sql`
        ${withLineage(namespace, id)}
        select from lineage, ${lookUp(namespace, "lineage.id", sql`${scopeOf(reader)} as within`)}
        where not within limit 1`.execute(db);
      return { project, wholeLineage: beyond.length === 0 };
    },
  });
}
