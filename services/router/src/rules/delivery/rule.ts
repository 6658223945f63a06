import type { FailureData } from "@agent-reach/protocol";
import type { Claim } from "@agent-reach/store";
import type { Ending } from "../../task/event.ts";
import { failure } from "../../task/failures.ts";
import { type AttemptOutcome, holderOf, mayHaveStarted, type TaskRecord } from "../../task/record.ts";
import { attemptsEnded } from "../parking/folding.ts";
import type { Rule } from "../rule.ts";

/** The endings after which nobody knows how far the handler got. */
const cutShort: Partial<Record<AttemptOutcome, string>> = {
  lost: "was lost with its instance",
  timed_out: "timed out",
  released: "was handed back unfinished",
  parked: "was stopped while it waited",
};

export function cutsShort(ending: Ending): boolean {
  return ending.outcome in cutShort && !(ending.outcome === "released" && ending.unstarted);
}

/** Whether a handler that is cut short must not start again. */
export function runsOnce({ delivery }: TaskRecord, idempotent: boolean | undefined): boolean {
  return delivery === "at_most_once" || (delivery === "exactly_once" && !idempotent);
}

/** Whether only its own capability can settle it: no other would know the repeat of an effect that may have happened. */
export function isInDoubt({ delivery, attempts }: TaskRecord): boolean {
  return delivery === "exactly_once" && attempts.some(({ outcome, unstarted }) => outcome in cutShort && !unstarted);
}

/** Keeps a handler from starting again where the task's delivery forbids it. */
export const delivery: Rule = {
  settleAttempt({ record, claim }, verdict) {
    const { ending } = verdict;
    if (!record.delivery || !verdict.again || (ending.outcome === "released" && ending.unstarted)) return verdict;
    const unfinished = ending.outcome in cutShort;
    if (unfinished && !mayHaveStarted(record)) return { ending: { outcome: "released", unstarted: true }, again: true };
    const barred =
      record.delivery === "at_most_once" || (unfinished && runsOnce(record, holderOf(claim as Claim).idempotent));
    return barred ? { ending, again: false, error: errorOf(ending) } : verdict;
  },

  // Here, and not with the attempt, since the total timeout cuts an attempt short too.
  settleTask({ record }) {
    const last = record.attempts.at(-1);
    if (record.delivery !== "exactly_once" || !last || last.next || last.unstarted || last.idempotent) return;
    const how = cutShort[last.outcome];
    if (!how) return;
    const message =
      `attempt ${attemptsEnded(record)} ${how}, so its effects may or may not have happened, and the capability is ` +
      `not declared idempotent; check request ${record.requestId ?? record.id} at its target, then replay or drop ` +
      'the task with "reach dead-letters"';
    record.state = "failed";
    record.error = { ...failure("OUTCOME_UNKNOWN", message, false), taskId: record.id, cause: last.error };
  },
};

export function errorOf(ending: Ending): FailureData {
  if (ending.outcome === "deferred") {
    return { ...ending.error, message: `${ending.error.message}, but an at_most_once task never starts twice` };
  }
  if ("error" in ending) return ending.error;
  return failure("AGENT_LOST", `its handler ${cutShort[ending.outcome]}, and must not start twice`, true);
}
