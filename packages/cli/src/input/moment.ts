import { InvalidArgumentError } from "commander";
import { parseDuration } from "./flag-values.ts";

const dayAndTime = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?))?$/;

/** A duration ago, or an ISO 8601 day or time, which is local unless it names its zone. */
export function parseMoment(text: string): Date {
  const typed = text.trim();
  if (/^[\d.]+ ?[a-z]+$/.test(typed)) return new Date(Date.now() - parseDuration(typed));
  const [, day, time = "00:00"] = dayAndTime.exec(typed) ?? [];
  const moment = new Date(`${day}T${time}`);
  // `Date` takes 30 February for a day in March.
  if (day && !Number.isNaN(moment.getTime()) && new Date(day).toISOString().startsWith(day)) return moment;
  throw new InvalidArgumentError(
    "give a time ago, such as 2h or 7d, or a date, such as 2026-03-01 or 2026-03-01T09:30Z",
  );
}
