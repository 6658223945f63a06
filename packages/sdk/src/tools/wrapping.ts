// A function takes an object, and a capability takes any JSON. These put a schema inside an object's.
import type { JsonSchema } from "../registry/capabilities.ts";
import { isRecord } from "../values/options.ts";
import type { ObjectSchema } from "./tools.ts";

/** Their values are data, in which "$ref" is only a word. */
const dataKeywords = new Set(["const", "enum", "default", "examples"]);
/** Their values' keys are users' names, in which "default" is only a word. */
const mapKeywords = new Set([
  "properties",
  "patternProperties",
  "dependentSchemas",
  "dependencies",
  "$defs",
  "definitions",
]);
const toDefinition = /^#\/(\$defs|definitions)\//;

/** The schema of an object whose one property, `key`, fits `schema`. References still lead where they did. */
export function wrapSchema(key: string, schema: JsonSchema): ObjectSchema {
  const around = (inner: unknown): ObjectSchema => ({
    type: "object",
    properties: { [key]: inner },
    required: [key],
    additionalProperties: false,
  });
  if (typeof schema === "boolean") return around(schema ? {} : { not: {} });
  const { $schema, ...rest } = schema;
  const dialect = $schema === undefined ? {} : { $schema };
  if (startsResource(rest)) return { ...dialect, ...around(rest) };
  // Model APIs look for definitions at the top only.
  const { $defs, definitions, ...inner } = rebase(rest, `#/properties/${key}`) as Record<string, unknown>;
  return { ...dialect, ...around(inner), ...($defs ? { $defs } : {}), ...(definitions ? { definitions } : {}) };
}

/** References inside it are relative to it, wherever it stands. */
function startsResource({ $id }: Record<string, unknown>): boolean {
  return typeof $id === "string" && !$id.startsWith("#");
}

function rebase(node: unknown, root: string): unknown {
  if (Array.isArray(node)) return node.map((item) => rebase(item, root));
  if (!isRecord(node) || startsResource(node)) return node;
  return mapValues(node, (value, keyword) => {
    if (keyword === "$ref" && typeof value === "string") {
      return /^#(\/|$)/.test(value) && !toDefinition.test(value) ? root + value.slice(1) : value;
    }
    if (dataKeywords.has(keyword)) return value;
    return mapKeywords.has(keyword) && isRecord(value)
      ? mapValues(value, (member) => rebase(member, root))
      : rebase(value, root);
  });
}

function mapValues(record: Record<string, unknown>, map: (value: unknown, key: string) => unknown): object {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}
