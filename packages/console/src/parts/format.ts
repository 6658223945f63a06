import { legible } from "./legible.ts";

const locale = "en";
const formatOf = (options: Intl.NumberFormatOptions): ((value: number) => string) =>
  new Intl.NumberFormat(locale, options).format;

export const whole = formatOf({ maximumFractionDigits: 0 });
export const compact = formatOf({ notation: "compact", maximumSignificantDigits: 3 });
/** The mesh does not know its currency. */
export const money = formatOf({
  maximumSignificantDigits: 3,
  maximumFractionDigits: 2,
  roundingPriority: "morePrecision",
});
const brief = formatOf({ maximumSignificantDigits: 2, maximumFractionDigits: 0, roundingPriority: "morePrecision" });
const percentage = formatOf({ style: "percent", maximumFractionDigits: 1 });
const day = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** What stands where there is no value. */
export const none = "–";

/** Rounding never turns some into none, or most into all. */
export function percent(share: number | undefined): string {
  if (share === undefined) return none;
  return percentage(share > 0 && share < 1 ? Math.min(Math.max(share, 0.001), 0.999) : share);
}

const units = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

function inUnits(ms: number): [amount: number, unit: string] {
  const [unit, size] = units.find(([, size]) => ms >= size) ?? ["ms", 1];
  return [Math.max(0, ms / size), unit];
}

export function duration(ms: number | undefined): string {
  if (ms === undefined) return none;
  const [amount, unit] = inUnits(ms);
  return `${brief(amount)}\u00a0${unit}`;
}

/** `ms` is how long ago it was, or is negative for what is to come. */
export function ago(ms: number): string {
  if (Math.abs(ms) < 1000) return "just now";
  const [amount, unit] = inUnits(Math.abs(ms));
  return ms < 0 ? `in ${Math.floor(amount)}\u00a0${unit}` : `${Math.floor(amount)}\u00a0${unit} ago`;
}

/** Rates that are to be compared share a unit: the shortest in which the greatest of them is 10 or more. */
export function ratesFor(greatest: number, overMs: number): (count: number) => string {
  const [unit, size] = units.findLast(([, size]) => greatest * size >= 10 * overMs) ?? units[0];
  return (count) => `${brief((count * size) / overMs)}/${unit}`;
}

export function moment(at: string | number): string {
  return day.format(new Date(at));
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${whole(count)} ${count === 1 ? one : many}`;
}

/** The mesh words its messages to follow a colon. One that begins with a name in quotes stays as it is. */
export function sentence(message: string): string {
  return legible(message)
    .replace(/^[a-z](?=[a-z']* )/, (letter) => letter.toUpperCase())
    .replace(/(?<![.!?]"?)$/, ".");
}

/** An id's end, since those that are made in the same minute begin alike. */
export function shortId(id: string): string {
  return id.length > 14 ? `…${id.slice(-8)}` : id;
}
