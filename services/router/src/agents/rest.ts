import type { Limits } from "@agent-reach/protocol";

/**
 * How long an instance that has been idle for `idleMs` may be left unasked; 0 if it may not. Up to the cap, the idle
 * instances of a fleet of any size cost no more heartbeats than those of the largest fleet that does not rest.
 */
export function restFor(idleMs: number, fleetSize: number, limits: Limits): number {
  const { heartbeatMs, largeFleetSize, restAfterMs, maxRestMs } = limits;
  const restMs = Math.min(maxRestMs, heartbeatMs * Math.ceil(fleetSize / largeFleetSize));
  return idleMs >= restAfterMs && restMs > heartbeatMs ? restMs : 0;
}
