import { inspect } from "node:util";
import { checkId, checkName, maxLabels, maxTags, quote, ReachError } from "@agent-reach/protocol";
import { closest } from "fastest-levenshtein";

/** Throws if the value will not do. `what` names it in the message. */
export type Rule = (what: string, value: unknown) => void;
export type Rules<Options> = { readonly [Name in keyof Options]-?: Rule };

export function mistyped(what: string, value: unknown, expected: string): ReachError {
  const shown = inspect(value, { depth: 0, maxArrayLength: 3, maxStringLength: 80, compact: true, breakLength: 200 });
  return new ReachError("INVALID_ARGUMENT", `${what} must be ${expected}, not ${shown.slice(0, 200)}`);
}

/** Arrays, maps and the like are not: their members would be lost without a word. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

/** An option that is `undefined` counts as absent. `owner` says whose options they are, such as "serve". */
export function checkOptions<Options>(owner: string, options: Options, rules: Rules<Options>): void {
  if (!isRecord(options)) throw mistyped(`the options of ${owner}`, options, "an object");
  for (const option of Object.keys(options)) {
    if (Object.hasOwn(rules, option)) continue;
    const nearest = closest(option.slice(0, 64), Object.keys(rules));
    throw new ReachError("INVALID_ARGUMENT", `${owner} has no option ${quote(option)}; the nearest is "${nearest}"`);
  }
  // By the rules' names, so that an inherited option is checked as surely as it is read.
  for (const option in rules) {
    const value = options[option];
    if (value !== undefined) rules[option](`option "${option}" of ${owner}`, value);
  }
}

/** As everywhere, an option that is `undefined` counts as absent, and so does not hide its default. */
export function withDefaults<Options extends object>(defaults: Options, given: Options): Options {
  const options = { ...defaults, ...given };
  for (const option in defaults) if (options[option] === undefined) options[option] = defaults[option];
  return options;
}

export function rule(expected: string, fits: (value: unknown) => boolean): Rule {
  return (what, value) => {
    if (!fits(value)) throw mistyped(what, value, expected);
  };
}

export const anything: Rule = () => {};
export const text = rule("a string", (value) => typeof value === "string");
export const flag = rule("true or false", (value) => typeof value === "boolean");
export const callback = rule("a function", (value) => typeof value === "function");
export const record = rule("an object", isRecord);
export const abortSignal = rule("an AbortSignal", (value) => value instanceof AbortSignal);

export const date = rule("a valid Date", (value) => value instanceof Date && !Number.isNaN(value.getTime()));
export const fraction = rule("a number from 0 to 1", (value) => within(value, 0, 1));

export const name: Rule = (what, value) => {
  text(what, value);
  checkName(what, value as string);
};

export const id: Rule = (what, value) => {
  if (typeof value !== "string") throw mistyped(what, value, "an id, which is a string");
  checkId(what, value);
};

export function integer(min: number, max: number): Rule {
  return rule(`a whole number from ${min} to ${max}`, (value) => Number.isInteger(value) && within(value, min, max));
}

export function milliseconds(min: number, max: number): Rule {
  return rule(`a number of milliseconds from ${min} to ${max}`, (value) => within(value, min, max));
}

function within(value: unknown, min: number, max: number): boolean {
  return typeof value === "number" && value >= min && value <= max;
}

export function oneOf(choices: readonly string[]): Rule {
  return rule(`one of ${choices.join(", ")}`, (value) => choices.includes(value as string));
}

export function listOf(member: Rule, maxLength: number = Number.POSITIVE_INFINITY): Rule {
  return (what, value) => {
    if (!Array.isArray(value)) throw mistyped(what, value, "an array");
    checkCount(what, value.length, maxLength);
    for (const item of value) member(`an item of ${what}`, item);
  };
}

export function oneOrMore(member: Rule): Rule {
  return (what, value) => (Array.isArray(value) ? listOf(member) : member)(what, value);
}

export const tags = listOf(name, maxTags);

export const labels: Rule = (what, value) => {
  record(what, value);
  const entries = Object.entries(value as object);
  checkCount(what, entries.length, maxLabels);
  for (const [key, label] of entries) {
    checkName("a label's name", key);
    // Protobuf maps are decoded into plain objects, which would drop it.
    if (key === "__proto__") throw new ReachError("INVALID_ARGUMENT", 'a label cannot be named "__proto__"; rename it');
    if (label !== "") name(`the label ${quote(key)}`, label);
  }
};

function checkCount(what: string, count: number, max: number): void {
  if (count > max) throw new ReachError("TOO_LARGE", `${what} has ${count} items, and the limit is ${max}; use fewer`);
}
