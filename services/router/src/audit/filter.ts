import {
  auditKinds,
  auditOutcomes,
  builtIn,
  checkId,
  checkName,
  checkPattern,
  matches,
  quote,
  ReachError,
  tokenIdOf,
} from "@agent-reach/protocol";
import type { AuditFilter } from "@agent-reach/protocol/audit";
import { permissions } from "@agent-reach/service-kit";
import type { Lookup } from "../history/lookup.ts";
import { rollbackAct } from "../rules/canaries/chore.ts";
import { surgeActs } from "../rules/surges/chore.ts";
import type { TaskRecord } from "../task/record.ts";
import { outcomeOf } from "./task-line.ts";

const acts = [...Object.values(permissions).flatMap(Object.keys), ...Object.values(surgeActs), rollbackAct];

/** A word that no line can have is refused, since an empty list would say that nothing of the kind has happened. */
export async function checkedFilter(lookup: Lookup, filter: AuditFilter): Promise<AuditFilter> {
  const { identity, tokenId, capability, sinceAtMs, untilAtMs } = filter;
  if (identity) checkName("the identity", identity);
  if (tokenId) checkName("the token's id", tokenId);
  if (capability) checkPattern("the capability", capability);
  if (sinceAtMs !== undefined && untilAtMs !== undefined && sinceAtMs > untilAtMs) {
    throw new ReachError("INVALID_ARGUMENT", '"since" is later than "until"; swap them');
  }
  const chosen = (what: string, words: string[], known: readonly string[]): string[] =>
    [...new Set(words)].map((word) =>
      choose(word, known, `there is no ${what} ${quote(word)}; give ${known.join(", ")}`),
    );
  const noAct = `there is no act ${quote(filter.act)}; give the name of an RPC, such as CreateToken or ApplyConfig`;
  return {
    ...filter,
    tokenId: tokenIdOf(tokenId) ?? tokenId,
    act: filter.act && choose(filter.act, acts, noAct),
    kinds: chosen("kind", filter.kinds, auditKinds),
    outcomes: chosen("outcome", filter.outcomes, auditOutcomes),
    traceId: filter.traceId && (await traceOf(lookup, filter.traceId)),
  };
}

function choose(word: string, known: readonly string[], refusal: string): string {
  const folded = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, "");
  const found = known.find((one) => folded(one) === folded(word));
  if (found === undefined) throw new ReachError("INVALID_ARGUMENT", refusal);
  return found;
}

async function traceOf(lookup: Lookup, id: string): Promise<string> {
  checkId("the trace or task", id);
  const finding = lookup.find(id).then(({ task }) => task.record.traceId);
  // A child's id can look like a trace's.
  return /^[0-9a-f]{32}$/.test(id) ? finding.catch(() => id) : finding;
}

/** Steps and sleeps are a handler's notes to itself, and reach nothing. */
export function matchesTask(record: TaskRecord, filter: AuditFilter): boolean {
  const { sinceAtMs = 0n, identity, tokenId, capability, outcomes, traceId } = filter;
  return (
    record.capability !== builtIn.step &&
    record.capability !== builtIn.sleep &&
    record.createdAt >= sinceAtMs &&
    (!identity || identity === record.caller) &&
    (!tokenId || tokenId === record.tokenId) &&
    (!capability || matches(capability, record.capability)) &&
    (outcomes.length === 0 || outcomes.includes(outcomeOf(record))) &&
    (!traceId || traceId === record.traceId)
  );
}

export function admitsTasks({ act, kinds }: AuditFilter): boolean {
  return !act && (kinds.length === 0 || kinds.includes("task"));
}
