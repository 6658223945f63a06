import type { ControlView } from "../../controls/view.ts";
import type { Roster } from "../../fleet/roster.ts";
import type { Demand } from "../../task/selector.ts";

/** A capability's breaker or, given an instance, that instance's for the capability. */
export function breakerName(capability: string, instance?: string): string {
  return encodeURIComponent(capability) + (instance ? `:${instance}` : "");
}

export function capabilityOf(breaker: string): string {
  return decodeURIComponent(breaker.split(":")[0] as string);
}

/** Each set of breakers that have opened, have not closed since, and together cover all of a demand's instances. */
export function trippedBreakers(
  demand: Demand,
  { roster, controls }: { roster: Roster; controls: ControlView },
): string[][] {
  const { capability } = demand;
  if (controls.breakers.size === 0 || !roster.policies.of(capability)?.breaker) return [];
  const ofInstances = roster.match(demand).seats.map(({ member }) => breakerName(capability, member.instance));
  return [[breakerName(capability)], ofInstances].filter(
    (names) => names.length > 0 && names.every((name) => controls.breakers.has(name)),
  );
}

/** The breakers that leave a demand with no instance just now, and when the first trial is due; or undefined. */
export function openBreakers(
  demand: Demand,
  { roster, controls, now }: { roster: Roster; controls: ControlView; now: number },
): { names: string[]; until: number } | undefined {
  const { capability } = demand;
  const tripped = trippedBreakers(demand, { roster, controls });
  if (tripped.length === 0) return undefined;
  // Paused work waits: it neither fails nor falls back.
  if (controls.pauses.holding(capability).length > 0) return undefined;
  for (const names of tripped) {
    const until = Math.min(...names.map((name) => controls.breakers.get(name) ?? 0));
    if (until > now) return { names, until };
  }
  return undefined;
}
