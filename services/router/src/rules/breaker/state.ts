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

/** The breakers that leave a demand with no instance just now, and when the first trial is due; or undefined. */
export function openBreakers(
  demand: Demand,
  { roster, controls, now }: { roster: Roster; controls: ControlView; now: number },
): { names: string[]; until: number } | undefined {
  const { capability } = demand;
  if (controls.breakers.size === 0 || !roster.policies.of(capability)?.breaker) return undefined;
  // Paused work waits: it neither fails nor falls back.
  if (controls.pauses.of("everything") || controls.pauses.of("capability", capability)) return undefined;
  const ofInstances = roster.match(demand).seats.map(({ member }) => breakerName(capability, member.instance));
  for (const names of [[breakerName(capability)], ofInstances]) {
    const until = Math.min(...names.map((name) => controls.breakers.get(name) ?? 0));
    if (names.length > 0 && until > now) return { names, until };
  }
  return undefined;
}
