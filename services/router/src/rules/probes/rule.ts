import { probeCaller } from "@agent-reach/config/policies";
import { quote } from "@agent-reach/protocol";
import { failure } from "../../task/failures.ts";
import { prefer } from "../../task/selector.ts";
import { needOf } from "../approval/need.ts";
import type { Rule } from "../rule.ts";

/** Names both the hold and the timer of a probe's final task whose result is yet to reach the registry. */
export const unjudged = "probe-result";

/** A probe tests an agent, so nothing may cover for that agent, and nobody is asked to help it along. */
export const probes: Rule = {
  annotate({ record }, { probe }) {
    if (!probe) return;
    record.probe = probe;
    prefer(record, "probe", true);
    // Whatever its policy enforces.
    record.maxAttempts = 1;
    record.noFallback = true;
    record.totalTimeoutMs = lifetimeOf(record.timeoutMs as number);
  },

  // It must not be a way round an approval, and a question in each round would teach people to wave them through.
  gate(change) {
    const { probe, capability } = change.record;
    const need = probe && needOf(change);
    if (!need) return undefined;
    const message =
      `${quote(capability)} needs a person's approval, which a probe does not ask for. ${need.why}; ` +
      `to let probes pass, make the approval's "if" false where caller == "${probeCaller}"`;
    return { state: "failed", error: failure("REJECTED", message, false) };
  },

  settleTask(change) {
    if (!change.record.probe) return;
    change.hold(unjudged);
    change.setTimer(unjudged, change.world.now);
  },
};

/** It may wait for its agent for as long as it may run. */
export function lifetimeOf(timeoutMs: number): number {
  return 2 * timeoutMs;
}
