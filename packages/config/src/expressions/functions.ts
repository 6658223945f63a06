// All that an expression can call, but for the macros of interpreter.ts. Each pays for its work before doing it.
import type { Optional } from "@marcbachmann/cel-js";
import type { Meter } from "./cost.ts";
import { Fault } from "./fault.ts";
import { standard } from "./library.ts";
import { calculate, isWhole, type Numeric, narrowed, numericOf } from "./numbers.ts";
import { patternOf } from "./patterns.ts";
import { textOf } from "./text.ts";
import { type Kind, kindOf, type Members } from "./values.ts";

export interface Overload {
  /** Such as `string.split(string)` or `size(list)`. */
  signature: string;
  name: string;
  method: boolean;
  /** A method's receiver comes first. */
  takes: readonly (Kind | "any")[];
  run(meter: Meter, operands: readonly unknown[]): unknown;
}

type Run<Operands extends unknown[]> = (meter: Meter, ...operands: Operands) => unknown;

function own<Operands extends unknown[]>(signature: string, run: Run<Operands>): Overload {
  const [, receiver, name = "", parameters = ""] = /^(?:(\w+)\.)?(\w+)\((.*)\)$/.exec(signature) ?? [];
  const takes = [receiver, ...parameters.split(", ")].filter(Boolean) as Overload["takes"];
  return { signature, name, method: Boolean(receiver), takes, run: (meter, all) => run(meter, ...(all as Operands)) };
}

const libraryCallCost = 10;

/** One of the library's. `before` pays for, or refuses, whatever is more than a pass over the operands' text. */
function borrowed<Operands extends unknown[]>(signature: string, before?: Run<Operands>): Overload {
  const overload: Overload = own<Operands>(signature, (meter, ...operands) => {
    meter.spend(libraryCallCost);
    for (const operand of operands) if (typeof operand === "string") meter.spendOnText(operand.length);
    before?.(meter, ...operands);
    return standard(formula, operands);
  });
  const [first, ...rest] = ["a", "b", "c"].slice(0, overload.takes.length);
  const formula: string = overload.method ? `a.${overload.name}(${rest})` : `${overload.name}(${[first, ...rest]})`;
  return overload;
}

/** At its worst, a search compares the whole part at each place in the text. */
function search(meter: Meter, text: string, part: string): void {
  meter.spendOnText((text.length * part.length) / 16);
}

function pieces(meter: Meter, text: string, separator: string): number {
  search(meter, text, separator);
  let count = separator === "" ? text.length : 1;
  meter.spend(count);
  if (separator === "") return count;
  for (let at = text.indexOf(separator); at >= 0; at = text.indexOf(separator, at + separator.length)) {
    meter.spend(1);
    count++;
  }
  return count;
}

function join(meter: Meter, list: unknown[], separator = ""): string {
  meter.spend(list.length);
  meter.spendOnText(list.length * separator.length);
  return list.map((item) => textOf(item, meter)).join(separator);
}

function matches(meter: Meter, text: string, source: string): boolean {
  const { regExp, width } = patternOf(source);
  // It pays for compiling each time, since the cost must not depend on what is cached.
  meter.spend(100 + 4 * (width + source.length) + (text.length * (width + 4)) / 4);
  return regExp.test(text);
}

function sum(meter: Meter, list: unknown[]): Numeric {
  meter.spend(4 * list.length);
  if (list.some((item) => kindOf(item) !== "number")) throw new Fault("sum() takes a list of numbers alone");
  return list.reduce<Numeric>((total, item) => calculate("+", total, numericOf(item)), 0);
}

function round(meter: Meter, value: unknown, places: unknown = 0): Numeric {
  meter.spend(libraryCallCost);
  const [number, digits] = [numericOf(value), wholeOf(places)];
  if (digits > 15) throw new Fault("round() keeps 0 to 15 decimal places");
  if (isWhole(number)) return number;
  // Shifting the decimal text, not the double, rounds 1.005 up as people do.
  const [mantissa, exponent] = Math.abs(Number(number)).toExponential().split("e");
  const shifted = Math.round(Number(`${mantissa}e${Number(exponent) + digits}`));
  return narrowed((Math.sign(Number(number)) * shifted) / 10 ** digits);
}

function wholeOf(value: unknown): number {
  const number = numericOf(value);
  if (isWhole(number) && number >= 0) return Number(number);
  throw new Fault("a place or a count must be a whole number, 0 or more");
}

function int(meter: Meter, text: string): Numeric {
  meter.spend(libraryCallCost);
  if (/^[+-]?\d{1,100}$/.test(text)) return narrowed(BigInt(text));
  throw new Fault("int() takes text that is a whole number in digits alone");
}

function timeText(pattern: RegExp, advice: string): Run<[string]> {
  return (meter, text) => {
    meter.spend(40);
    if (text.length > 64 || !pattern.test(text)) throw new Fault(advice);
  };
}

const durationText = timeText(
  /^-?(\d+(\.\d+)?(ms|s|m|h|d))+$/,
  'a duration is text with a unit (ms, s, m, h or d), such as "90s" or "1h30m"',
);

/** With days, as in files. */
function duration(meter: Meter, text: string): unknown {
  durationText(meter, text);
  return standard("duration(a)", [text.replace(/([\d.]+)d/g, (_, days) => `${days * 24}h`)]);
}

/** What `type()` gives. Each is also a name for itself, so that `type(x) == string` reads as it does in CEL. */
export const typeNames: readonly string[] = ["null_type", "bool", "int", "double", "string", "list", "map", "bytes"];

function typeOf(value: unknown): string {
  const kind = kindOf(value);
  if (kind === "number") return isWhole(numericOf(value)) ? "int" : "double";
  if (kind === "file") return "bytes";
  return kind === "null" ? "null_type" : kind;
}

const sizes: [Kind, Run<[never]>][] = [
  ["list", (_, list: unknown[]) => list.length],
  ["map", (meter, map: Members) => meter.keysOf(map).length],
  ["bytes", (_, bytes: Uint8Array) => bytes.length],
  ["file", (_, file: Blob) => file.size],
];

const timeParts = ["FullYear", "Month", "Date", "DayOfMonth", "DayOfWeek", "Hours", "Minutes", "Seconds"];
const timeZoneCost = 4000;

const overloads: Overload[] = [
  ...sizes.flatMap(([kind, size]) => [own(`size(${kind})`, size), own(`${kind}.size()`, size)]),
  ...["size(string)", "string.size()", "bool(string)", "bool(bool)", "double(string)"].map((each) => borrowed(each)),
  own("dyn(any)", (_, value: unknown) => value),
  own("type(any)", (_, value: unknown) => typeOf(value)),
  own("string(any)", (meter, value: unknown) => textOf(value, meter)),
  own("double(number)", (_, value: unknown) => narrowed(Number(numericOf(value)))),
  own("int(string)", int),
  own("int(timestamp)", (_, time: Date) => Math.floor(time.getTime() / 1000)),
  own("int(number)", (_, value: unknown) => {
    const number = narrowed(numericOf(value));
    return typeof number === "bigint" ? number : narrowed(BigInt(Math.trunc(number)));
  }),
  own("round(number)", round),
  own("round(number, number)", round),

  ...["lowerAscii()", "upperAscii()", "trim()", "startsWith(string)", "endsWith(string)"].map((each) =>
    borrowed(`string.${each}`),
  ),
  borrowed("string.substring(number)"),
  borrowed("string.substring(number, number)"),
  ...["contains(string)", "indexOf(string)", "indexOf(string, number)", "lastIndexOf(string)"].map((each) =>
    borrowed(`string.${each}`, search),
  ),
  borrowed("string.split(string)", pieces),
  borrowed("string.split(string, number)", pieces),
  own("string.matches(string)", matches),
  own("string.replace(string, string)", (meter, text: string, part: string, replacement: string) => {
    meter.spendOnText(text.length + pieces(meter, text, part) * replacement.length);
    return text.replaceAll(part, () => replacement);
  }),

  own("list.join()", join),
  own("list.join(string)", join),
  own("list.sum()", sum),
  own("list.flatten()", (meter, list: unknown[]) => {
    for (const item of list) meter.spend(1 + (Array.isArray(item) ? item.length : 0));
    return list.flat();
  }),
  own("list.slice(number, number)", (meter, list: unknown[], start: unknown, end: unknown) => {
    const part = list.slice(wholeOf(start), wholeOf(end));
    meter.spend(part.length);
    return part;
  }),

  own("optional.hasValue()", (_, optional: Optional) => optional.hasValue()),

  borrowed("timestamp(number)"),
  // Without an offset, the time would be read in the zone of whichever machine evaluates it.
  borrowed(
    "timestamp(string)",
    timeText(/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/, 'timestamp() takes text such as "2030-01-31T09:00:00Z"'),
  ),
  own("duration(string)", duration),
  ...timeParts.flatMap((part) => [
    borrowed(`timestamp.get${part}()`),
    borrowed(`timestamp.get${part}(string)`, (meter) => meter.spend(timeZoneCost)),
  ]),
  ...["Hours", "Minutes", "Seconds", "Milliseconds"].map((part) => borrowed(`duration.get${part}()`)),
];

export const functions: ReadonlyMap<string, readonly Overload[]> = new Map(
  overloads.map(({ name }) => [name, overloads.filter((overload) => overload.name === name)]),
);

export function call(name: string, method: boolean, operands: readonly unknown[], meter: Meter): unknown {
  const fitting = (functions.get(name) ?? []).filter(
    (overload) => overload.method === method && overload.takes.length === operands.length,
  );
  const kinds = operands.map(kindOf);
  const found = fitting.find(({ takes }) => takes.every((kind, index) => kind === "any" || kind === kinds[index]));
  meter.spend(4);
  if (found) return found.run(meter, operands);
  throw new Fault(`${name}() is only there as ${fitting.map(({ signature }) => signature).join(", ")}`);
}
