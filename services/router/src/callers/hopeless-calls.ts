// A submit waits for as long as it takes, but somebody is waiting on a call: one that nothing can run is failed.
import { type FailureData, isBuiltIn, quote } from "@agent-reach/protocol";
import type { Controls } from "../controls/controls.ts";
import { explainAbsence } from "../fleet/absence.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Chooser } from "../routing/chooser.ts";
import { explainExclusion } from "../routing/standings.ts";
import { isQueuedUnapproved } from "../rules/approval/need.ts";
import { blockedUntil, fallbackOf } from "../rules/breaker/rule.ts";
import { openBreakers } from "../rules/breaker/state.ts";
import { patientUntil } from "../rules/parking/dormancy.ts";
import type { Scope } from "../scope.ts";
import type { Change } from "../task/change.ts";
import type { Amendment } from "../task/event.ts";
import { failure } from "../task/failures.ts";
import { type Demand, queueIdOf } from "../task/selector.ts";

export interface AwaitedCall {
  /** As last read, so it only picks the tasks to look at. */
  demand: Demand | undefined;
  unmatchedSince: number | undefined;
  /** On the store's clock; also as last read. */
  patientUntil?: number;
}

export interface HopelessParts {
  ledger: Ledger;
  roster: RosterFollower;
  controls: Controls;
  chooser: Chooser;
}

const lookAgainMs = 1000;

export async function failHopeless(
  { limits: { noAgentMs }, store }: Scope,
  { roster, ledger, controls, chooser }: HopelessParts,
  calls: [id: string, AwaitedCall][],
): Promise<void> {
  const now = performance.now();
  const world = { roster: roster.current, controls: controls.current, now: store.now() };
  const unmatched: string[] = [];
  const broken: string[] = [];
  const seated = new Map<string, boolean>();
  const hasSeat = (demand: Demand): boolean => {
    const queueId = queueIdOf(demand);
    const found = seated.get(queueId) ?? chooser.hasSeat(demand);
    seated.set(queueId, found);
    return found;
  };
  for (const [id, call] of calls) {
    if (!call.demand || isBuiltIn(call.demand.capability)) continue;
    if (world.now < (call.patientUntil ?? 0)) continue;
    if (openBreakers(call.demand, world)) broken.push(id);
    call.unmatchedSince = hasSeat(call.demand) ? undefined : (call.unmatchedSince ?? now);
    if (call.unmatchedSince === undefined || now - call.unmatchedSince < noAgentMs) continue;
    unmatched.push(id);
    // One that is not queued just now, being delayed or on an instance that drains, is tried again.
    call.unmatchedSince = now - noAgentMs + lookAgainMs;
  }
  await Promise.all(broken.map((id) => ledger.apply(id, holdOrFail)));
  if (unmatched.length === 0) return;
  await roster.refresh().catch(() => {});
  if (roster.loaded)
    await Promise.all(
      unmatched.map((id) =>
        ledger.apply(
          id,
          failIfReady((change) => noAgent(change, chooser)),
        ),
      ),
    );
}

const holdOrFail: Amendment = {
  type: "amended",
  amend: (change) => isQueuedUnapproved(change) || failIfReady(circuitOpen).amend(change),
};

/** For a task that lacks only an instance: it is queued, or shares the run of another. */
function failIfReady(failureOf: (change: Change) => FailureData | undefined): Amendment {
  return {
    type: "amended",
    amend(change) {
      const { claim, record } = change;
      if (record.rejoined) return false;
      const error = !claim && (record.state === "queued" || record.wait?.reason === "shared_run") && failureOf(change);
      return error ? { state: "failed", error } : false;
    },
  };
}

function noAgent({ record, world: { roster, limits, now } }: Change, chooser: Chooser): FailureData | undefined {
  if (chooser.hasSeat(record) || now < patientUntil(record, limits.noAgentMs)) return undefined;
  const declined = record.attempts.findLast(({ outcome }) => outcome === "declined")?.error;
  const isFiltered = roster.match(record).seats.length > 0;
  const absence = isFiltered ? explainExclusion(chooser.contest(record), record) : explainAbsence(roster, record);
  const message = `after ${limits.noAgentMs} ms, ${absence.message}; ${absence.nextStep}`;
  return { ...failure("NO_AGENT", message, true), cause: declined };
}

function circuitOpen(change: Change): FailureData | undefined {
  const { record, world, policy } = change;
  if (world.now < patientUntil(record, world.limits.noAgentMs)) return undefined;
  const until = fallbackOf(change) ? undefined : blockedUntil(change);
  if (until === undefined) return undefined;
  // Somebody who approves a task behind an open breaker means it to be the next trial.
  if (record.approval?.policyOf === record.capability) return undefined;
  const barred = policy?.breaker?.fallback && !record.noFallback ? " (this caller may not call its fallback)" : "";
  const message =
    `the breaker of ${quote(record.capability)} is open, after ${policy?.breaker?.failures} failure(s) in a row, and ` +
    `lets a trial through in ${until - world.now} ms${barred}; call again then, or submit the task, which waits for a trial`;
  return { ...failure("CIRCUIT_OPEN", message, true), cause: record.attempts.at(-1)?.error };
}
