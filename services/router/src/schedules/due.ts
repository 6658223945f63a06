import type { Schedule } from "@agent-reach/config/workflows";
import { Cron } from "croner";

export type Timing = Pick<Schedule, "cron" | "timeZone">;

/**
 * The first time after `after` that is due, if there is one. As in Unix cron, a time of day that the clocks skip is due
 * when the gap ends and one that they repeat is due once, while an interval goes on in real time through both.
 */
export function nextDue({ cron, timeZone }: Timing, after: number): number | undefined {
  const calendar = new Cron(cron, { timezone: timeZone, fixedTimeRule: "no-wildcard" });
  return calendar.nextRun(new Date(after))?.getTime();
}

/** The last due time from `first`, which is one, up to `now`. It halves the span, so a long outage takes few steps. */
export function latestDue(timing: Timing, first: number, now: number): number {
  let [due, noneAfter] = [first, now];
  for (let from = first; due < noneAfter; from = Math.floor((due + noneAfter) / 2)) {
    const next = nextDue(timing, from);
    if (next !== undefined && next <= now) due = next;
    else noneAfter = from;
  }
  return due;
}
