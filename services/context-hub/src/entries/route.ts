import { ContextService } from "@agent-reach/protocol/context";
import { type Route, route } from "@agent-reach/service-kit";
import type { Hub } from "../hub.ts";
import { readChain, readDescendants } from "./chain.ts";
import { eraseEntry } from "./erase.ts";
import { readerOf } from "./lineage.ts";
import { readEntry } from "./read.ts";
import { writeEntries } from "./write.ts";

export async function entryRoute(hub: Hub): Promise<Route> {
  const { db } = hub;
  const { secret } = await db.selectFrom("context_secret").select("secret").executeTakeFirstOrThrow();
  return route(ContextService, {
    writeEntries: ({ entries }, { principal }) => writeEntries(hub, secret, principal, entries),
    getEntry: async (request, { principal }) => ({ entry: await readEntry(db, principal, request) }),
    async *getChain(request, { principal }) {
      for await (const entries of readChain(db, await readerOf(db, principal), request)) yield { entries };
    },
    async *getDescendants(request, { principal }) {
      for await (const entries of readDescendants(db, await readerOf(db, principal), request)) yield { entries };
    },
    async eraseEntry({ id }, { principal }) {
      await eraseEntry(db, principal, id);
      return {};
    },
  });
}
