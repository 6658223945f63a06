import { bridgeAgent, type FailureData, type Reason } from "@agent-reach/protocol";
import { holderOf } from "../../task/record.ts";
import { cutsShort, errorOf } from "../delivery/rule.ts";
import type { Rule } from "../rule.ts";

/** The bridge sees what the router cannot, such as a reply that never came, so these codes of its become reasons. */
const bridgesReasons: readonly Reason[] = ["OUTCOME_UNKNOWN", "INVALID_INPUT", "INVALID_OUTPUT", "TOO_LARGE"];

/** An action's file says whether a request may go twice, so no caller's `at_least_once` can allow that. */
export const actionDelivery: Rule = {
  gate({ record, world }) {
    if (world.roster.policies.actions.get(record.capability)?.idempotent === false) record.delivery ??= "exactly_once";
    return undefined;
  },

  settleAttempt({ record, claim }, verdict) {
    const { ending } = verdict;
    if (ending.outcome === "succeeded" || !claim) return verdict;
    const { agent, idempotent } = holderOf(claim);
    if (agent !== bridgeAgent) return verdict;
    if (ending.outcome === "failed") {
      if (ending.error.code === "ENDPOINT_DOWN") {
        // It fails fast: the checks have seen the endpoint fail for longer than any retry would wait.
        return { ending: { ...ending, error: { ...ending.error, reason: "UNAVAILABLE" } }, again: false };
      }
      if (!idempotent && ending.error.retryable && !ending.error.code) {
        return { ending: { ...ending, error: inDoubt(ending.error) }, again: false };
      }
      const reason = bridgesReasons.find((known) => known === ending.error.code);
      return reason ? { ...verdict, ending: { ...ending, error: { ...ending.error, reason } } } : verdict;
    }
    if (record.delivery || idempotent || !cutsShort(ending)) return verdict;
    // It was queued before its action stopped being idempotent, or came to it as a fallback.
    record.delivery = "exactly_once";
    return { ending, again: false, error: errorOf(ending) };
  },
};

/** Each failure of a request has a code. One without, such as the hub's while it stores the reply, may have come after it. */
function inDoubt(error: FailureData): FailureData {
  const doubt =
    'the request may or may not have taken effect, and it is not sent again, since the action is not "idempotent"';
  return { ...error, reason: "OUTCOME_UNKNOWN", message: `${error.message}; ${doubt}`, retryable: false };
}
