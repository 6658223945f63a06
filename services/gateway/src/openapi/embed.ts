// A capability's schema is a document of its own, in any of four drafts. Within /openapi.json, a reference would be read
// from that document's root and an old keyword as draft 2020-12's, so each is written anew.
import { isObject } from "@agent-reach/protocol";
import type { JsonSchema } from "@agent-reach/sdk";
import type { Schema } from "../api/operation.ts";
import { ref } from "../api/shapes.ts";
import { type Found, holdsSchemas, mapSubschemas, Targets } from "./targets.ts";

/** They place or name a schema, and every target of a reference becomes a component. */
const structural = [
  "$schema",
  "$id",
  "$anchor",
  "$dynamicAnchor",
  "$recursiveAnchor",
  "$vocabulary",
  "$defs",
  "definitions",
];
const references = ["$ref", "$recursiveRef", "$dynamicRef"];
const data = ["const", "enum", "default", "examples"];
const since2019 = [
  "dependentRequired",
  "dependentSchemas",
  "unevaluatedItems",
  "unevaluatedProperties",
  "minContains",
  "maxContains",
];

/** The keywords that the mesh ignores in a schema of this dialect, and that would begin to count. */
function ignoredIn(dialect: unknown = "2020-12"): string[] {
  if (/2020-12/.test(String(dialect))) return [];
  return /2019-09/.test(String(dialect)) ? ["prefixItems"] : ["prefixItems", ...since2019];
}

/** The components that say what the schema does: itself under `name`, and what it refers to under names that begin so. */
export function embed(name: string, root: JsonSchema, { hasFiles = false } = {}): Map<string, Schema> {
  const targets = new Targets(root);
  const dropped = new Set([...structural, ...references, ...ignoredIn(isObject(root) ? root.$schema : undefined)]);
  const names = new Map<unknown, string>([[root, name]]);
  const taken = new Set([name]);
  const waiting: Found[] = [{ schema: root, base: Targets.rootBase }];

  function componentOf(reference: string, base: string, dynamic: boolean): Schema {
    const found = targets.find(reference, base, dynamic);
    if (!found) return {};
    if (!names.has(found.schema)) {
      const stem = `${name}.${/[\w-]{1,64}$/.exec(reference)?.[0] ?? "part"}`;
      const own = taken.has(stem) ? `${stem}.${names.size}` : stem;
      names.set(found.schema, own);
      taken.add(own);
      waiting.push(found);
    }
    return ref(names.get(found.schema) as string);
  }

  function convert(given: unknown, outerBase: string): unknown {
    if (!isObject(given)) return given;
    if (hasFiles && (given.format === "binary" || given.contentEncoding === "binary")) return ref("File");
    const base = targets.baseOf(given) ?? outerBase;
    const kept = Object.entries(given).filter(
      ([keyword, value]) => !dropped.has(keyword) && !hidesReferences(keyword, value),
    );
    const schema = modernized(mapSubschemas(Object.fromEntries(kept), (part) => convert(part, base)));
    const [first, ...more] = references.flatMap((keyword) =>
      typeof given[keyword] === "string" ? componentOf(given[keyword], base, keyword !== "$ref") : [],
    );
    if (more.length > 0) schema.allOf = [...((schema.allOf as unknown[]) ?? []), ...more];
    // Pydantic writes OpenAPI's own keyword, whose references are plain strings.
    const { discriminator } = schema;
    if (isObject(discriminator) && isObject(discriminator.mapping)) {
      const mapping = Object.entries(discriminator.mapping).map(([tag, to]) => [
        tag,
        componentOf(String(to), base, false).$ref,
      ]);
      schema.discriminator = { ...discriminator, mapping: Object.fromEntries(mapping) };
    }
    return { ...(first as Schema | undefined), ...schema };
  }

  const components = new Map<string, Schema>();
  for (const { schema, base } of waiting) {
    // Many tools take only an object for a component.
    components.set(
      names.get(schema) as string,
      isObject(schema) ? (convert(schema, base) as Schema) : schema ? {} : { not: {} },
    );
  }
  return components;
}

/** An unknown keyword can hold definitions, as OpenAPI's `components` does. Tools would follow their references. */
function hidesReferences(keyword: string, value: unknown): boolean {
  if (holdsSchemas(keyword) || data.includes(keyword)) return false;
  return typeof value === "object" && /"\$(ref|id)":/.test(JSON.stringify(value));
}

function modernized({
  additionalItems,
  dependencies,
  nullable,
  ...schema
}: Record<string, unknown>): Record<string, unknown> {
  if (Array.isArray(schema.items)) Object.assign(schema, { prefixItems: schema.items, items: additionalItems });
  if (nullable === true && schema.type) schema.type = [...new Set([schema.type, "null"].flat())];
  const dependents = Object.entries(isObject(dependencies) ? dependencies : {});
  for (const keyword of ["dependentRequired", "dependentSchemas"]) {
    const own = dependents.filter(([, needed]) => Array.isArray(needed) === (keyword === "dependentRequired"));
    if (own.length > 0) schema[keyword] = { ...Object.fromEntries(own), ...(schema[keyword] as object) };
  }
  return schema;
}
