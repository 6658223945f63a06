import { hasReason, type ReachError } from "@agent-reach/protocol";
import { ContextService } from "@agent-reach/protocol/context";
import { BatchedReads } from "../ledger/batched-reads.ts";
import type { Scope } from "../scope.ts";

/** Checking an entry is a courtesy, and must not hold work up for long while the hub is away. */
const entryCheckMs = 2000;

/** Each read gives the hub's refusal of a context entry's id, if it has one. */
export function entryChecks({ hub, principal }: Scope): BatchedReads<string, ReachError | undefined> {
  const check = (id: string): Promise<ReachError | undefined> =>
    hub
      .unary(
        ContextService.method.getEntry,
        { id, omitContent: true, allowHidden: true },
        { principal, timeoutMs: entryCheckMs },
      )
      .then(
        () => undefined,
        (error) => (hasReason(error, "NOT_FOUND") ? error : undefined),
      );
  return new BatchedReads(async (asks) => {
    const checks = new Map([...new Set(asks.map(({ key }) => key))].map((id) => [id, check(id)]));
    for (const { key, resolve } of asks) resolve(await checks.get(key));
  });
}
