import { hasReason, type ReachError } from "@agent-reach/protocol";
import { ContextService } from "@agent-reach/protocol/context";
import { BatchedReads } from "../ledger/batched-reads.ts";
import type { Scope } from "../scope.ts";

/** Checking an entry is a courtesy, and must not hold work up for long while the hub is away. */
const entryCheckMs = 2000;

export interface EntryCheck {
  refusal?: ReachError | undefined;
  /** Absent also if the entry has an audience, or the hub did not answer. */
  project?: string | undefined;
}

export function entryChecks({ hub, principal }: Scope): BatchedReads<string, EntryCheck> {
  const check = (id: string): Promise<EntryCheck> =>
    hub
      .unary(
        ContextService.method.getEntry,
        { id, omitContent: true, allowHidden: true },
        { principal, timeoutMs: entryCheckMs },
      )
      .then(
        ({ entry }) => ({ project: (!entry?.visibleTo && entry?.project) || undefined }),
        (error) => ({ refusal: hasReason(error, "NOT_FOUND") ? error : undefined }),
      );
  return new BatchedReads(async (asks) => {
    const checks = new Map([...new Set(asks.map(({ key }) => key))].map((id) => [id, check(id)]));
    for (const { key, resolve } of asks) resolve((await checks.get(key)) as EntryCheck);
  });
}
