import { setTimeout } from "node:timers/promises";

/** The longest that a timer can wait. Node fires a longer one at once. */
export const maxTimerMs = 2 ** 31 - 1;

/** The wait after `failures` failures in a row: doubling from `baseMs` to `maxMs`, less up to a quarter as jitter. */
export function backoffMs(failures: number, baseMs: number, maxMs: number, random: number = Math.random()): number {
  return Math.round(Math.min(maxMs, baseMs * 2 ** Math.min(failures - 1, 40)) * (1 - random / 4));
}

/** Resolves after `ms`, or at once when `signal` aborts. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return setTimeout(ms, undefined, { signal }).catch(() => {});
}
