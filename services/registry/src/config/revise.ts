import { randomUUID } from "node:crypto";
import { type Change, changesBetween, checkConfigSize, type Document } from "@agent-reach/config";
import { checkId, hasReason, type Principal, quote, ReachError } from "@agent-reach/protocol";
import type { Store } from "@agent-reach/store";
import type { Announcer } from "./announcer.ts";
import { digestOf, type Snapshot, type Versions } from "./versions.ts";

export interface Revised {
  version: number;
  changes: Change[];
}

export interface Proposal {
  documents: Document[];
  restoredVersion?: number;
}

export interface Revision {
  principal: Principal;
  requestId: string;
  dryRun: boolean;
  /** The rest of the request, to compare a repeat with. */
  content: unknown;
  /** Asked again whenever another call has changed the configuration first. */
  propose(latest: Snapshot): Promise<Proposal> | Proposal;
}

interface Parts {
  store: Store;
  versions: Versions;
  announcer: Announcer;
}

/** Makes the next version. Calls that race want the same number, and the database gives it to one. */
export async function revise(parts: Parts, revision: Revision): Promise<Revised> {
  if (revision.requestId !== "") checkId("the request id", revision.requestId);
  const revised = await settle(parts, revision);
  // Even with no change: the call that made this version may have failed before it could tell the routers.
  if (!revision.dryRun && revised.version > 0) {
    await parts.announcer.announce(revision.principal.namespace, revised.version).catch((error) => {
      if (!hasReason(error, "UNAVAILABLE")) throw error;
      const stored = `version ${revised.version} of the configuration is stored, and will come into force by itself`;
      throw new ReachError("UNAVAILABLE", `${stored}, but for now ${error.message}`);
    });
  }
  return revised;
}

async function settle({ store, versions }: Parts, revision: Revision): Promise<Revised> {
  const { namespace, identity: author } = revision.principal;
  const request = { id: revision.requestId || randomUUID(), digest: digestOf(JSON.stringify(revision.content)) };
  for (;;) {
    // In this order, so that a twin of this call whose version is in `latest` is sure to be found.
    const latest = await versions.latest(namespace);
    const twin = revision.dryRun ? undefined : await versions.madeBy(namespace, request.id);
    if (twin && twin.digest !== request.digest) {
      const message = `the request id ${quote(request.id)} made version ${twin.version} from another request; use a new id`;
      throw new ReachError("IDEMPOTENCY_CONFLICT", message);
    }
    if (twin) {
      const before = await versions.at(namespace, twin.version - 1);
      const after = await versions.at(namespace, twin.version);
      return { version: twin.version, changes: changesBetween(before.documents, after.documents) };
    }

    const { documents, restoredVersion } = await revision.propose(latest);
    checkConfigSize(documents);
    const changes = changesBetween(latest.documents, documents);
    if (revision.dryRun || changes.length === 0) return { version: latest.version, changes };
    const origin = {
      version: latest.version + 1,
      createdAt: Math.round(store.now()),
      author,
      restoredVersion,
      changes,
    };
    if (await versions.add(namespace, origin, request, documents)) return { version: origin.version, changes };
  }
}
