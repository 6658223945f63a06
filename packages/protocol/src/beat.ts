// To wake a process costs more than most checks do, so those that recur at whole seconds fall on the same instants.
// The beat is the process's own, so replicas do not come to a server all at once.

const beatMs = 1000;
/** Work that is off the beat reaches it over several waits, so that none is much shorter than was asked. */
const maxCutMs = 250;
/** A timer can fire just before its time, which must not count as having missed the beat. */
const earlyMs = 5;

/** A wait of about `ms` that ends on the beat, or nearer to it. One that is not of whole seconds is left as it is. */
export function onBeat(ms: number, now: number = performance.now()): number {
  if (ms === 0 || ms % beatMs !== 0) return ms;
  const pastBeatMs = ((now + earlyMs) % beatMs) - earlyMs;
  return Math.ceil(ms - Math.min(pastBeatMs, maxCutMs));
}
