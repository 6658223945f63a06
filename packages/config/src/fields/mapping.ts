import { quote } from "@agent-reach/protocol";
import { folded, listed, nearest, type Report } from "../source/problems.ts";
import { cutByComma, type Entry, type Mapping, type Value } from "../source/tree.ts";
import { type Field, linesOf, refuse, type ValueOf } from "./field.ts";

const maxListed = 12;

type Shape = Record<string, Field<unknown>>;

export type Members<S extends Shape, Present extends keyof S = never> = { [Key in Present]: ValueOf<S[Key]> } & {
  [Key in Exclude<keyof S, Present>]?: ValueOf<S[Key]>;
};

export interface MappingRules<S extends Shape, Required extends keyof S, Defaulted extends keyof S> {
  required?: readonly Required[];
  defaults?: { [Key in Defaulted]: ValueOf<S[Key]> };
  /** How many of these fields must be there. */
  some?: { of: readonly (keyof S & string)[]; count: "exactly one" | "at least one" };
  /** In each pair, the first means nothing without the second. */
  together?: readonly (readonly [keyof S & string, keyof S & string])[];
  /** Pairs that rule each other out. */
  apart?: readonly (readonly [keyof S & string, keyof S & string])[];
  /** Whether `{}` says something, as `approval: {}` does. */
  mayBeEmpty?: boolean;
  /** Fields that people may expect here, each with why it is refused. */
  refused?: Readonly<Record<string, string>>;
}

/** For `refused`: several fields with one reason. */
export const refusing = (fields: readonly string[], why: string): Record<string, string> =>
  Object.fromEntries(fields.map((field) => [field, why]));

export interface MappingField<T> extends Field<T> {
  write(value: T): string[];
}

/** Named fields. What it reads has them in the order of `shape`, so that equal values are equal as JSON. */
export function mapping<S extends Shape, Required extends keyof S = never, Defaulted extends keyof S = never>(
  shape: S,
  {
    required = [],
    defaults,
    some,
    refused = {},
    mayBeEmpty,
    together = [],
    apart = [],
  }: MappingRules<S, Required, Defaulted> = {},
): MappingField<Members<S, Required | Defaulted>> {
  const fields = Object.entries(shape);
  const names = Object.keys(shape);
  const defaultOf = (name: string): unknown => defaults?.[name as Defaulted];
  return {
    read(value, what, report, uses) {
      if (value.type !== "mapping") {
        const advice = `give fields, indented below it or in { }: ${listed(names.length > maxListed ? [...names.slice(0, maxListed), "others"] : names, "or")}`;
        return refuse(
          value,
          what,
          (defaults && required.length === 0) || mayBeEmpty ? `${advice}; {} takes the defaults` : advice,
          report,
        );
      }
      const { given, allKnown } = sortOut(value, what, names, refused, report);
      const members = fields.flatMap(([name, field]) => {
        const entry = given.get(name);
        const member = entry ? field.read(entry.value, name, report, uses) : defaultOf(name);
        return member === undefined ? [] : [[name, member] as const];
      });
      // A field that seems to be missing is most likely the one that was misspelt.
      if (allKnown) {
        for (const name of required as readonly string[]) {
          if (!given.has(name)) report(value.at, `${what} has no "${name}"; add it`);
        }
        for (const [name, other] of together) {
          const entry = given.get(name);
          if (entry && !given.has(other))
            report(entry.at, `"${name}" means nothing without "${other}"; add that, or remove this`);
        }
        for (const [name, other] of apart) {
          const entry = given.get(other);
          if (entry && given.has(name)) report(entry.at, `${what} has both "${name}" and "${other}"; keep one`);
        }
        const present = some?.of.filter((name) => given.has(name)) ?? [];
        if (some && (present.length === 0 || (some.count === "exactly one" && present.length > 1))) {
          report(value.at, `${what} needs ${some.count} of ${listed(some.of, "and")}`);
        }
      }
      if (members.length === 0 && !mayBeEmpty) return undefined;
      return Object.fromEntries(members) as Members<S, Required | Defaulted>;
    },

    write: (value) =>
      fields.flatMap(([name, field]) => {
        const member = (value as Record<string, unknown>)[name];
        if (member === undefined) return [];
        return linesOf(name, field.write(member));
      }),

    schema: {
      type: "object",
      properties: Object.fromEntries(
        fields.map(([name, field]) => {
          const byDefault = defaultOf(name);
          if (byDefault === undefined) return [name, field.schema];
          return [
            name,
            { ...field.schema, default: field.schema.type === "string" ? field.write(byDefault) : byDefault },
          ];
        }),
      ),
      additionalProperties: false,
      ...(required.length > 0 && { required }),
      ...(some && {
        [some.count === "exactly one" ? "oneOf" : "anyOf"]: some.of.map((name) => ({ required: [name] })),
      }),
    },
  };
}

/** The entry that a mapping takes for the field of that name. */
export function entryOf(value: Value, name: string): Entry | undefined {
  if (value.type !== "mapping") return undefined;
  return value.entries.get(name) ?? [...value.entries].find(([key]) => folded(key) === folded(name))?.[1];
}

/** Gives the entries under their proper names, and reports those that have none. */
function sortOut(
  { entries }: Mapping,
  what: string,
  names: readonly string[],
  refused: Readonly<Record<string, string>>,
  report: Report,
): { given: Mapping["entries"]; allKnown: boolean } {
  const given: Mapping["entries"] = new Map();
  let allKnown = true;
  for (const [key, entry] of entries) {
    const name = sameWord(key, names);
    const earlier = name && given.get(name);
    if (earlier) report(entry.at, `${quote(key)} is "${name}", which is also on line ${earlier.at.line}; keep one`);
    else if (name) given.set(name, entry);
    else report(entry.at, entry.afterComma ? cutByComma(key) : explainUnknown(key, what, names, refused));
    allKnown &&= name !== undefined;
  }
  return { given, allKnown };
}

function sameWord(key: string, names: readonly string[]): string | undefined {
  const word = folded(key);
  return names.find((name) => folded(name) === word);
}

function explainUnknown(
  key: string,
  what: string,
  names: readonly string[],
  refused: Readonly<Record<string, string>>,
): string {
  const expected = sameWord(key, Object.keys(refused));
  if (expected) return `"${expected}" ${refused[expected]}`;
  const invisible = /[^\S ]|\p{Cf}/u.exec(key)?.[0].codePointAt(0);
  if (invisible) {
    const code = invisible.toString(16).toUpperCase().padStart(4, "0");
    return `${quote(key)} holds the invisible character U+${code}; type the line again, with plain spaces`;
  }
  const unknown = `${what} has no field ${quote(key)}`;
  if (/^\w+:\S/.test(key)) return `${unknown}; a space is missing after ":"`;
  const timed = sameWord(key.replace(/(ms|millis|seconds|secs?)$/i, ""), names);
  if (timed) return `${unknown}; did you mean "${timed}"? A duration carries its unit, as in 500ms or 5s`;
  const near = nearest(key, names);
  return `${unknown}; ${near ? `did you mean "${near}"?` : `its fields are ${listed(names, "and")}`}`;
}
