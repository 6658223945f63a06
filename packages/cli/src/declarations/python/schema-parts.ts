// Python has no intersection of types, so `$ref` and `allOf` are flattened into the parts that a value must all fit.
import { isObject, refKeys } from "@agent-reach/protocol";
import { type Keywords, listOf, targetOf } from "../keywords.ts";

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

export function flatten(schemas: readonly unknown[], root: unknown): Flattened {
  const found = new Set(schemas);
  let label: string | undefined;
  for (const schema of found) {
    if (!isObject(schema)) continue;
    for (const member of listOf(schema.allOf)) found.add(member);
    const steps = refKeys(schema.$ref);
    if (!steps) continue;
    label ??= steps.at(-1);
    found.add(targetOf(steps, root));
  }
  const parts = [...found].map((schema) => (schema === false ? nothing : schema)).filter(isObject);
  return { parts: parts.filter((part) => shaping.some((keyword) => keyword in part)), label };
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
