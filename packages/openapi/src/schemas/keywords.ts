// The keywords that hold no schema, in draft 2020-12. One that is malformed, or that the mesh would read otherwise than
// its author meant, is left out: the service then judges what the mesh lets through, and no good input is refused.
import { Digits } from "@agent-reach/config";
import { toJson } from "@agent-reach/config/expressions";
import { compileSchema } from "@agent-reach/protocol";
import { isTrue, itemsOf, type Members, present, proseOf, textOf, textsOf } from "../document/data.ts";

const maxFieldDescriptionBytes = 1024;
const maxDefaultLength = 1024;
const maxEnumLength = 32 * 1024;

const types = new Set(["string", "number", "integer", "boolean", "object", "array", "null"]);
const counts = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];
/** Each is valid in JavaScript, where it means something else: `\A`, `\z`, `[[:alpha:]]`, `/.../i`. */
const foreignSyntax = /(?<!\\)(\\\\)*\\[AZzhQRG]|\[:\^?[a-z]+:\]|^\/.*\/[a-z]*$/;

export function plainKeywordsOf(schema: Members): Members {
  const type = typeOf(schema);
  const format = textOf(schema.format) ?? "";
  const step = numberOf(schema.multipleOf);
  const required = [...new Set(textsOf(schema.required))];
  return present({
    type,
    description: proseOf(schema.description ?? schema.title, maxFieldDescriptionBytes),
    // No standard defines "url", and the validator's own idea of one excludes private hosts.
    format: /^[a-z][\w-]{0,63}$/i.test(format) && format !== "url" ? format : undefined,
    pattern: patternOf(textOf(schema.pattern)),
    enum: choicesOf(schema, type),
    default: within(schema.default, maxDefaultLength),
    ...boundOf("minimum", schema.minimum, "exclusiveMinimum", schema.exclusiveMinimum),
    ...boundOf("maximum", schema.maximum, "exclusiveMaximum", schema.exclusiveMaximum),
    // In binary fractions, 19.99 is no multiple of 0.01.
    multipleOf: isCount(step) && step !== 0 ? step : undefined,
    ...Object.fromEntries(counts.map((key) => [key, [numberOf(schema[key])].find(isCount)])),
    uniqueItems: isTrue(schema.uniqueItems) || undefined,
    deprecated: isTrue(schema.deprecated) || undefined,
    required: required.length > 0 ? required : undefined,
  });
}

export function typeOf({ type, nullable }: Members): string | string[] | undefined {
  // YAML reads the `null` of `type: [string, null]` as no value.
  const given = (Array.isArray(type) ? type : [type ?? ""]).map((name) => (name === null ? "null" : textOf(name)));
  if (given.length === 0 || !given.every((name): name is string => types.has(name ?? ""))) return undefined;
  const names = [...new Set(isTrue(nullable) ? [...given, "null"] : given)];
  return names.length === 1 ? names[0] : names;
}

export function patternOf(pattern: string | undefined): string | undefined {
  if (pattern === undefined || foreignSyntax.test(pattern)) return undefined;
  try {
    compileSchema("a pattern", JSON.stringify({ pattern }));
    return pattern;
  } catch {
    return undefined;
  }
}

function choicesOf(schema: Members, type: unknown): unknown[] | undefined {
  const given = "const" in schema ? [schema.const] : itemsOf(schema.enum);
  if (given.length === 0 || !within(given, maxEnumLength)) return undefined;
  // `type: string` with `enum: [1, true]` has lost its quotes, and would allow nothing.
  const isText =
    [type]
      .flat()
      .filter((name) => name !== "null")
      .join() === "string";
  const choices = given.map((choice) => (isText ? (textOf(choice) ?? choice) : choice));
  return [...new Set(isTrue(schema.nullable) ? [...choices, null] : choices)];
}

/** In 3.0 the exclusive keyword is a switch on the other. */
function boundOf(key: string, bound: unknown, exclusiveKey: string, exclusive: unknown): Members {
  if (isTrue(exclusive)) return { [exclusiveKey]: numberOf(bound) };
  return { [key]: numberOf(bound), [exclusiveKey]: numberOf(exclusive) };
}

function numberOf(value: unknown): number | Digits | undefined {
  const number = Number(textOf(value)?.trim() || Number.NaN);
  if (!Number.isFinite(number)) return undefined;
  return value instanceof Digits && !Number.isSafeInteger(number) ? value : number;
}

const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;

/** The value, unless it is too long or too deep as JSON. */
function within(value: unknown, maxLength: number): unknown {
  try {
    toJson(value, "a value", maxLength);
    return value;
  } catch {
    return undefined;
  }
}
