import { maxDurationMs } from "@agent-reach/protocol";
import { InvalidArgumentError } from "commander";

const unitsMs: Record<string, number> = { ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000 };

/** Milliseconds. A bare number is refused, because some people mean seconds by it and others milliseconds. */
export function parseDuration(text: string): number {
  if (text === "0") return 0;
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?(ms|s|min|m|h|d)$/.exec(text.trim()) ?? [];
  const unitMs = unitsMs[unit];
  if (unitMs === undefined) throw new InvalidArgumentError("give a number and a unit, such as 500ms, 5s, 2m, 1h or 7d");
  const ms = Math.round(Number(amount) * unitMs);
  if (ms > maxDurationMs) throw new InvalidArgumentError(`the longest duration is ${maxDurationMs / 86_400_000}d`);
  return ms;
}

export function parseTimeout(text: string): number {
  const ms = parseDuration(text);
  if (ms === 0) throw new InvalidArgumentError("a timeout is at least 1ms");
  return ms;
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`give a whole number from ${least} to ${most}`);
  };
}

export function parseFraction(text: string): number {
  if (/^(\d+\.?\d*|\.\d+)(e-\d+)?$/i.test(text.trim()) && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError("give a number from 0 to 1, such as 0.9");
}

/** For a flag that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** For a flag that may be repeated, or given several values with commas, or none. */
export function collectList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").flatMap((item) => item.trim() || [])];
}

/** What a flag's parser accepts, for the shell's completion. */
export interface Choosing {
  choices: readonly string[];
  /** It takes several, with commas. */
  several?: boolean;
}

/** For a flag that takes one of `choices`. Flags are spelled with "-", so that may stand for "_". */
export function oneOf<Choice extends string>(choices: readonly Choice[]): ((text: string) => Choice) & Choosing {
  const parse = (text: string): Choice => {
    const choice = choices.find((known) => known.replaceAll("_", "-") === text.trim().replaceAll("_", "-"));
    if (choice === undefined) throw new InvalidArgumentError(`choose from ${choices.join(", ")}`);
    return choice;
  };
  return Object.assign(parse, { choices });
}

/** For a flag that takes some of `choices`, repeated or with commas. */
export function someOf<Choice extends string>(
  choices: readonly Choice[],
): ((text: string, earlier?: Choice[]) => Choice[]) & Choosing {
  const parse = (text: string, earlier: Choice[] = []): Choice[] => [
    ...earlier,
    ...text.split(",").map(oneOf(choices)),
  ];
  return Object.assign(parse, { choices, several: true });
}

export function collectLabel(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const split = text.indexOf("=");
  if (split < 1) throw new InvalidArgumentError("write it as key=value, such as order=123");
  const key = text.slice(0, split);
  if (Object.hasOwn(earlier, key)) throw new InvalidArgumentError("a label has one value, and this key is given twice");
  return { ...earlier, [key]: text.slice(split + 1) };
}
