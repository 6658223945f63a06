import type { Meter } from "@agent-reach/store";
import type { Survey } from "./survey.ts";

export interface Reading {
  /** The most tasks that a take would get past it. */
  room: number;
  /** When it has room again, if time alone gives it some. */
  until?: number | undefined;
}

const unbounded: Reading = { room: Number.POSITIVE_INFINITY };
/** A window that holds a queue back has room for a moment before each take, which can be this late. */
const takeLagMs = 1500;

/** What the store would allow a take, by reads alone. */
export async function readMeter(survey: Survey, meter: Meter | undefined): Promise<Reading> {
  if (!meter) return { room: 0 };
  if (meter.kind === "bar") {
    const score = await survey.score(meter);
    if (score === undefined) return unbounded;
    const until = Math.ceil(score / 1000) - meter.slackMs;
    return until > survey.now ? { room: 0, until } : { room: meter.trials?.count ?? unbounded.room };
  }
  const excess = (await survey.size(meter.index)) - meter.atMost;
  if (meter.kind === "places") return { room: Math.max(0, -excess) };
  // Only a take drops the starts that have left the window.
  const [start] = excess < 0 ? [] : await survey.range({ index: meter.index, offset: excess, limit: 1 });
  const until = start ? Math.ceil(start.score / 1000) + meter.windowMs : 0;
  return until + takeLagMs > survey.now ? { room: 0, until: Math.max(until, survey.now) } : { room: meter.atMost };
}
