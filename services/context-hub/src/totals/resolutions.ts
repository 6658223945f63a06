// Which rows answer for a span of time. All times are multiples from the epoch, so days are UTC's.
import type { Limits } from "@agent-reach/protocol";

export interface Resolution {
  /** Its place in the list, as the table has it. */
  id: number;
  widthMs: number;
  keptMs: number;
}

/** The rows of one resolution from `from` up to, and not including, `to`. */
export interface Piece {
  resolution: Resolution;
  from: number;
  to: number;
}

export interface Plan {
  since: number;
  until: number;
  stepMs: number;
  pieces: Piece[];
}

const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;
export const day = 24 * hour;
const maxSteps = 360;
const roundSteps = [second, 10 * second, minute, 5 * minute, 10 * minute, hour, 3 * hour, 6 * hour, 12 * hour];

export const floorTo = (at: number, width: number): number => Math.floor(at / width) * width;
const ceilTo = (at: number, width: number): number => Math.ceil(at / width) * width;

/** Finest first, and each width divides the next. Every count is added to all of them. */
export function resolutionsOf({
  totalsStepMs,
  historyRetentionMs,
}: Pick<Limits, "totalsStepMs" | "historyRetentionMs">): Resolution[] {
  return [
    { widthMs: totalsStepMs, keptMs: 2 * hour },
    { widthMs: minute, keptMs: 2 * day },
    { widthMs: hour, keptMs: historyRetentionMs },
    { widthMs: day, keptMs: historyRetentionMs },
  ].map(({ widthMs, keptMs }, id) => ({ id, widthMs, keptMs: Math.min(keptMs, historyRetentionMs) }));
}

/** The span and its step are the same with `byTime` as without, so a chart and the sums beside it agree. */
export function planOf(
  resolutions: readonly Resolution[],
  asked: { since: number; until: number; byTime: boolean },
  now: number,
): Plan {
  const end = Math.min(asked.until, now);
  const start = Math.max(0, Math.min(asked.since, end));
  const longestKept = (resolutions.at(-1) as Resolution).keptMs;
  // The span is yet to be widened, by less than a hundredth. Before history began no resolution has more than another.
  const kept = resolutions.filter(({ keptMs }) => now - start <= 0.99 * keptMs || keptMs === longestKept);
  const finest = (kept[0] as Resolution).widthMs;
  const fits = (step: number): boolean =>
    step % finest === 0 && floorTo(end, step) - floorTo(start, step) < maxSteps * step;
  const stepMs = [finest, ...roundSteps, day].find(fits) ?? ceilTo((end - start) / (maxSteps - 1), day);

  const since = floorTo(start, stepMs);
  const reachesNow = ceilTo(end, stepMs) >= now;
  const to = reachesNow ? floorTo(now, stepMs) + stepMs : ceilTo(end, stepMs);
  const pieces = asked.byTime
    ? cover(
        kept.filter(({ widthMs }) => stepMs % widthMs === 0),
        since,
        to,
      )
    : // Nothing has happened in the future, so the present hour's row will do for the minutes that it has had.
      cover(kept, since, reachesNow ? ceilTo(to, day) : to);
  return { since, until: Math.min(to, now), stepMs, pieces };
}

/** With as few rows as it can: wide ones in the middle, and finer ones at the ends. */
function cover(resolutions: readonly Resolution[], from: number, to: number): Piece[] {
  const resolution = resolutions.at(-1);
  if (!resolution || from >= to) return [];
  const finer = resolutions.slice(0, -1);
  const [first, last] = [ceilTo(from, resolution.widthMs), floorTo(to, resolution.widthMs)];
  if (first >= last) return cover(finer, from, to);
  return [...cover(finer, from, first), { resolution, from: first, to: last }, ...cover(finer, last, to)];
}
