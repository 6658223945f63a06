import { InvalidArgumentError } from "commander";
import { parseDuration } from "./flag-values.ts";

const dayAndTime = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?))?$/;

/** A duration ago, or an ISO 8601 day or time, which is local unless it names its zone. */
export function parseMoment(text: string): Date {
  const typed = text.trim();
  if (/^[\d.]+ ?[a-z]+$/.test(typed)) return new Date(Date.now() - parseDuration(typed));
  const moment = dateIn(typed);
  if (moment) return moment;
  throw new InvalidArgumentError(
    "give a time ago, such as 2h or 7d, or a date, such as 2026-03-01 or 2026-03-01T09:30Z",
  );
}

/** For a time that must equal a recorded one, as no time ago or local time can be relied on to. */
export function parseInstant(text: string): Date {
  const typed = text.trim();
  const instant = /(Z|[+-]\d\d:\d\d)$/.test(typed) && dateIn(typed);
  if (instant) return instant;
  throw new InvalidArgumentError("give the exact time with its zone, such as 2026-03-01T09:30:15.250Z");
}

function dateIn(typed: string): Date | undefined {
  const [, day, time = "00:00"] = dayAndTime.exec(typed) ?? [];
  const date = new Date(`${day}T${time}`);
  // `Date` takes 30 February for a day in March.
  return day && !Number.isNaN(date.getTime()) && new Date(day).toISOString().startsWith(day) ? date : undefined;
}
