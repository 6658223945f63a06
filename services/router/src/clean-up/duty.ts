import { defaultNamespace } from "@agent-reach/protocol";
import { CleanUpService } from "@agent-reach/protocol/clean-up";
import { directory } from "../keys.ts";
import { Committer } from "../ledger/committer.ts";
import { Reader } from "../ledger/reader.ts";
import { type DutyParts, startDuty } from "../patrol/duty.ts";
import type { Cursors } from "../patrol/walk.ts";
import { releaseHolds } from "../rules/references/holds.ts";
import type { Scope } from "../scope.ts";
import { cleanUpBlobs } from "./blobs.ts";
import { cleanUpEntries } from "./entries.ts";

type ScopeOf = (namespace: string) => Scope;

/**
 * Has the hub remove what is due and not in use. It is one duty for the whole mesh, and needs no space, since entries
 * expire in namespaces where nothing else happens.
 */
export function startCleanUp(scopeOf: ScopeOf): void {
  const parts = partsOf(scopeOf(directory.namespace));
  startDuty(parts, { name: "cleaning up", periodMs: parts.scope.limits.cleanUpMs }, (cursors) =>
    cleanUp(scopeOf, cursors),
  );
}

function partsOf(scope: Scope): DutyParts {
  return { scope, reader: new Reader(scope), committer: new Committer(scope) };
}

/** Namespaces take turns, a page each, so that neither a backlog nor a failure in one holds up the others. */
async function cleanUp(scopeOf: ScopeOf, cursors: Cursors): Promise<void> {
  const { hub, callOptions, limits, loops } = scopeOf(defaultNamespace);
  // It ends in good time to store its cursors before another replica's round can begin.
  const until = performance.now() + 0.8 * Math.max(limits.cleanUpMs, limits.requestTimeoutMs);
  const inTime = (): boolean => performance.now() < until && !loops.signal.aborted;
  const failures: unknown[] = [];
  const unfinished = new Set<DutyParts>();
  const takeTurn = async (parts: DutyParts): Promise<void> => {
    try {
      if (!unfinished.delete(parts)) await releaseHolds(parts, cursors);
      const more = [await cleanUpEntries(parts), await cleanUpBlobs(parts)];
      if (more.includes(true)) unfinished.add(parts);
    } catch (error) {
      failures.push(error);
    }
  };

  do {
    const after = cursors.namespaces?.index ?? "";
    const { namespaces, next } = await hub.unary(CleanUpService.method.listDueNamespaces, { after }, callOptions);
    for (const namespace of namespaces) {
      if (!inTime()) break;
      await takeTurn(partsOf(scopeOf(namespace)));
      cursors.namespaces = { index: namespace };
    }
    if (inTime()) cursors.namespaces = next ? { index: next } : undefined;
  } while (cursors.namespaces && inTime());
  // A set's iterator comes to what is added again behind it.
  for (const parts of unfinished) if (inTime()) await takeTurn(parts);
  if (failures.length > 0) throw failures[0];
}
