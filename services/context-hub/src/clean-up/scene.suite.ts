import { randomUUID } from "node:crypto";
import { fromFailure } from "@agent-reach/protocol";
import { BlobService } from "@agent-reach/protocol/blob";
import { BoardService } from "@agent-reach/protocol/board";
import { CleanUpService } from "@agent-reach/protocol/clean-up";
import { ContextService, Retention } from "@agent-reach/protocol/context";
import { HistoryService } from "@agent-reach/protocol/history";
import { ProjectService } from "@agent-reach/protocol/project";
import { sql } from "kysely";

const services = [ContextService, ProjectService, CleanUpService, BlobService, BoardService, HistoryService];
const methods = Object.assign({}, ...services.map(({ method }) => method));

export const transient = { retention: Retention.TRANSIENT };
export const keptWith = (project) => ({ retention: Retention.PROJECT, project });

/** A fresh namespace, in which the test plays the router and the clock. */
export function scene(hub) {
  const namespace = randomUUID();
  const call = (name, request = {}, identity = "研究员") =>
    hub.peer.unary(methods[name], request, { principal: { namespace, identity } });
  const query = async (statement) => (await statement.execute(hub.db)).rows;
  return {
    namespace,
    call,
    query,
    async write(...entries) {
      const { results } = await call("writeEntries", { entries });
      for (const { error } of results) if (error) throw fromFailure(error);
    },
    /** Takes these entries, or all, to the end of their time. */
    expire: (ids?) =>
      query(sql`
        with expired as (
          update context_entries set expires_at_ms = 1
          where namespace = ${namespace} and expires_at_ms > 1 and ${ids ? sql`id = any(${ids})` : sql`true`} returning id
        )
        update clean_up_entries set look_at_ms = 1 where namespace = ${namespace} and id in (select id from expired)`),
    /** Takes the entries that were in use to their next look. */
    later: () =>
      query(sql`update clean_up_entries set look_at_ms = 1 where namespace = ${namespace} and times_held > 0`),
    stored: async () =>
      (await query(sql`select id from context_entries where namespace = ${namespace} order by seq`)).map(
        ({ id }) => id,
      ),
    async isListed() {
      const { namespaces } = await call("listDueNamespaces", { after: namespace.slice(0, -1) });
      return namespaces.includes(namespace);
    },
    /** One round. It gives the ids of each page. */
    async cleanUp(held = []) {
      for (const pages = []; ; ) {
        const { entries, listedAtMs, more } = await call("listDueEntries");
        if (!more) return pages;
        const ids = entries.map(({ id }) => id);
        const [heldIds, unusedIds] = [true, false].map((wanted) => ids.filter((id) => held.includes(id) === wanted));
        await call("removeEntries", { heldIds, unusedIds, listedAtMs });
        pages.push(ids);
      }
    },
  };
}
