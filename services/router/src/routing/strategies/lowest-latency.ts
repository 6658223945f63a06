import type { Contestant } from "../candidate.ts";
import { meanOf } from "../form.ts";
import type { Strategy } from "./strategy.ts";
import { trialsAmong } from "./trials.ts";

const trialOneIn = 100;
const staleMs = 30_000;

/** Its own lately, or else its profile's. */
export const latencyOf = ({ form, overall, profile }: Contestant): number | undefined =>
  meanOf(form.latency) ?? meanOf(overall.latency) ?? profile?.performance?.latencyMs;

export function describeLatency(contestant: Contestant): string {
  const latency = latencyOf(contestant);
  return latency === undefined ? "no latency known" : `${Math.round(latency)} ms`;
}

export const lowestLatency: Strategy = (rivals, { now }) => ({
  score: latencyOf,
  wins: "lowest",
  note: describeLatency,
  isTrial: trialsAmong(rivals, trialOneIn, { isStale: ({ form }) => now - form.seenAtMs >= staleMs }),
});
