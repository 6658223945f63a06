// How a capability's breaker is shown to operators.
import { BreakerState } from "@agent-reach/protocol/monitor";
import type { ControlView } from "../../controls/view.ts";
import type { Roster } from "../../fleet/roster.ts";
import { keys } from "../../keys.ts";
import type { Reader } from "../../ledger/reader.ts";
import { forgetMs, forgetTimer } from "./rule.ts";
import { breakerName, trippedBreakers } from "./state.ts";

export interface BreakerView {
  roster: Roster;
  controls: ControlView;
  onTrial: ReadonlySet<string>;
  now: number;
}

/**
 * The breakers that have let a trial through since their last failure. A failure sets the next trial's time and the
 * timer that forgets the breaker, `forgetMs` apart, and the take of a trial moves only the first.
 */
export async function breakersOnTrial(reader: Reader, { breakers }: ControlView): Promise<Set<string>> {
  const onTrial = new Set<string>();
  await Promise.all(
    [...breakers].map(async ([name, trialAt]) => {
      const forgetAt = await reader.score({ index: keys.timers, member: `${forgetTimer}:${name}` });
      if (forgetAt !== undefined && trialAt > Math.ceil(forgetAt - forgetMs)) onTrial.add(name);
    }),
  );
  return onTrial;
}

export function breakerStatusOf(
  capability: string,
  { roster, controls, onTrial, now }: BreakerView,
): { state: BreakerState; trialAtMs?: bigint; trippedInstances?: string[] } {
  const { breakers } = controls;
  if (breakers.size === 0) return { state: BreakerState.CLOSED };
  const trippedInstances = roster
    .match({ capability })
    .seats.map(({ member }) => member.instance)
    .filter((instance) => breakers.has(breakerName(capability, instance)))
    .sort();
  const trials = trippedBreakers({ capability }, { roster, controls }).map((names) =>
    Math.min(...names.map((name) => (onTrial.has(name) ? 0 : (breakers.get(name) ?? 0)))),
  );
  if (trials.length === 0) return { state: BreakerState.CLOSED, trippedInstances };
  const trialAt = Math.max(...trials);
  return trialAt > now
    ? { state: BreakerState.OPEN, trialAtMs: BigInt(trialAt), trippedInstances }
    : { state: BreakerState.HALF_OPEN, trippedInstances };
}
