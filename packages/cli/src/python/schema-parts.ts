// Python has no intersection of types, so `$ref` and `allOf` are flattened into the parts that a value must all fit.
import { unescape as percentDecoded } from "node:querystring";

export type Keywords = Record<string, unknown>;

export function isKeywords(value: unknown): value is Keywords {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

const shaping = [
  ...["type", "const", "enum", "nullable", "anyOf", "oneOf"],
  ...["properties", "required", "additionalProperties", "patternProperties", "items", "prefixItems"],
];
const nothing: Keywords = { enum: [] };

export interface Flattened {
  /** Those that say something which a type can state. */
  parts: Keywords[];
  /** What the first reference calls its target. */
  label: string | undefined;
}

/** Schemas come from any agent, so a `$ref` is followed within `root` alone, never to a file or a URL. */
export function flatten(schemas: readonly unknown[], root: unknown): Flattened {
  const found = new Set(schemas);
  let label: string | undefined;
  for (const schema of found) {
    if (!isKeywords(schema)) continue;
    for (const member of listOf(schema.allOf)) found.add(member);
    const steps = stepsOf(schema.$ref);
    if (!steps) continue;
    label ??= steps.at(-1);
    found.add(steps.reduce((parent, step) => (parent as Keywords | undefined)?.[step], root));
  }
  const parts = [...found].map((schema) => (schema === false ? nothing : schema)).filter(isKeywords);
  return { parts: parts.filter((part) => shaping.some((keyword) => keyword in part)), label };
}

function stepsOf(ref: unknown): string[] | undefined {
  if (typeof ref !== "string" || (ref !== "#" && !ref.startsWith("#/"))) return undefined;
  const steps = ref.split("/").slice(1);
  return steps.map((step) => percentDecoded(step).replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** The JSON types that all the parts allow. Undefined if they say nothing of it. */
export function kindsOf(parts: readonly Keywords[]): string[] | undefined {
  const stated = parts.filter(({ type }) => type).map(({ type }) => [type].flat().map(String));
  if (stated.length > 0) {
    const allows = (kinds: string[], kind: string): boolean =>
      kinds.includes(kind) || (kind === "integer" && kinds.includes("number"));
    return [...new Set(stated.flat())].filter((kind) => stated.every((kinds) => allows(kinds, kind)));
  }
  if (parts.some(({ properties, required }) => properties || required)) return ["object"];
  return parts.some(({ items, prefixItems }) => items || prefixItems) ? ["array"] : undefined;
}
