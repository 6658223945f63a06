import { maxDurationMs } from "@agent-reach/protocol";
import type { Rate } from "../policies.ts";
import { type Field, refuse, textOf } from "./field.ts";

/** Longest first. Each is written in its first spelling. */
const units = [
  { ms: 86_400_000, spellings: ["d", "day", "days"] },
  { ms: 3_600_000, spellings: ["h", "hr", "hrs", "hour", "hours"] },
  { ms: 60_000, spellings: ["m", "min", "mins", "minute", "minutes"] },
  { ms: 1000, spellings: ["s", "sec", "secs", "second", "seconds"] },
  { ms: 1, spellings: ["ms", "msec", "millisecond", "milliseconds"] },
];

/** No duration or rate is longer, and the patterns below need not be quick on more. */
const maxLength = 64;
const unitPattern = "(ms|s|m|min|h|d)";

/** Milliseconds, from one part or several, as in `1h30m`. */
function parseDuration(text: string): number | undefined {
  if (text.length > maxLength || !/^(\d+(\.\d+)?\s*[a-z]+\s*)+$/i.test(text)) return undefined;
  let total = 0;
  for (const [, amount, spelling = ""] of text.matchAll(/([\d.]+)\s*([a-z]+)/gi)) {
    // A capital M is a month to some people.
    const unit =
      spelling === "M" ? undefined : units.find(({ spellings }) => spellings.includes(spelling.toLowerCase()));
    if (!unit) return undefined;
    total += Number(amount) * unit.ms;
  }
  return Math.round(total);
}

function formatDuration(ms: number): string {
  const unit = units.find((each) => ms >= each.ms && ms % each.ms === 0);
  return unit ? `${ms / unit.ms}${unit.spellings[0]}` : "0s";
}

const longest = formatDuration(maxDurationMs);

/** A bare number is refused, because some people mean seconds by it and others milliseconds. */
export function duration(leastMs: number): Field<number> {
  return {
    read(value, what, report) {
      const text = textOf(value);
      const ms = text === "0" ? 0 : parseDuration(text);
      if (ms === undefined) {
        const advice = /^\d{1,12}$/.test(text)
          ? `add its unit, as in ${text}s or ${text}ms`
          : "give a number and a unit (ms, s, m, h or d), such as 500ms, 1.5s or 10m";
        return refuse(value, what, advice, report);
      }
      if (ms >= leastMs && ms <= maxDurationMs) return ms;
      return refuse(value, what, `give from ${formatDuration(leastMs)} to ${longest}, or leave it out`, report);
    },
    write: formatDuration,
    schema: { type: "string", pattern: `^(\\d+(\\.\\d+)?${unitPattern})+$`, examples: ["500ms", "5s", "10m"] },
  };
}

const ratePattern = /^(\d+(?:_\d+)*(?:\.\d+)?)\s*([kKM]?)\s*(?:\/|\s[Pp][Ee][Rr]\s)\s*(.+)$/;
const exponents: Record<string, number> = { k: 3, K: 3, M: 6 };
/** Sums of amounts stay exact far beyond this. */
const maxAmount = 1e12;
const leastFraction = 0.000_001;

/** So much in a period: `100/s`, `10/5m`, `200k/min`. */
export function rate(amounts: "whole" | "fractional"): Field<Rate> {
  const whole = amounts === "whole";
  return {
    read(value, what, report) {
      const text = textOf(value);
      const [, digits, multiple = "", period = ""] = (text.length <= maxLength && ratePattern.exec(text)) || [];
      const periodMs = parseDuration(/^\d/.test(period) ? period : `1${period}`);
      if (digits === undefined || periodMs === undefined) return refuse(value, what, adviceOnRate(text), report);
      if (whole && multiple === "" && digits.includes(".")) {
        return refuse(value, what, "give a whole number in digits alone, and a longer period if need be: 1/2s", report);
      }
      const amount = Number(`${digits.replaceAll("_", "")}e${exponents[multiple] ?? 0}`);
      const least = whole ? 1 : leastFraction;
      if (amount < least || amount > maxAmount || (whole && !Number.isInteger(amount))) {
        return refuse(
          value,
          what,
          `give ${whole ? "a whole number" : "an amount"} from ${least} to ${maxAmount}`,
          report,
        );
      }
      if (periodMs >= 1 && periodMs <= maxDurationMs) return { amount, periodMs };
      return refuse(value, what, `give a period from 1ms to ${longest}`, report);
    },
    write({ amount, periodMs }) {
      const period = formatDuration(periodMs).replace(/m$/, "min");
      return `${amount}/${period.replace(/^1(?=\D)/, "")}`;
    },
    schema: {
      type: "string",
      pattern: `^${whole ? "(\\d+|\\d+(\\.\\d+)?[kM])" : "\\d+(\\.\\d+)?[kM]?"}/\\d*${unitPattern}$`,
      examples: whole ? ["100/s", "500/min", "10/5min"] : ["2.5/h", "100/d"],
    },
  };
}

function adviceOnRate(text: string): string {
  if (/^\d{1,12}$/.test(text)) return `add its period, as in ${text}/s or ${text}/min`;
  if (/\d[,' \u00a0\u202f]\d/.test(text)) return 'write the amount with no separators, and with "." before a fraction';
  if (/\p{Sc}/u.test(text)) return "leave the currency out, since a mesh has only one";
  return "give an amount and a period (s, min, h or d), such as 100/s, 200k/min or 1000/30d";
}
