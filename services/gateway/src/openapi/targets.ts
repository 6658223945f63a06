import { unescape as percentDecode } from "node:querystring";
import { isObject, pointerKeys } from "@agent-reach/protocol";

const singleOrList = new Set([
  ...["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
  ...["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema"],
]);
/** Their keys are users' names, among which "$ref" is only a word. */
const byName = new Set(["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"]);

export const holdsSchemas = (keyword: string): boolean => singleOrList.has(keyword) || byName.has(keyword);

export function mapSubschemas(
  schema: Record<string, unknown>,
  map: (part: unknown) => unknown,
): Record<string, unknown> {
  const mapped = (keyword: string, value: unknown): unknown => {
    if (singleOrList.has(keyword)) return Array.isArray(value) ? value.map((part) => map(part)) : map(value);
    if (!byName.has(keyword) || !isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, map(part)]));
  };
  return Object.fromEntries(Object.entries(schema).map(([keyword, value]) => [keyword, mapped(keyword, value)]));
}

export interface Found {
  schema: unknown;
  /** What the references within it are relative to. */
  base: string;
}

/** What the references of one schema lead to. */
export class Targets {
  static readonly rootBase = "schema:/root";
  readonly #root: unknown;
  /** By `$id`, and by anchor. */
  readonly #named = new Map<string, unknown>();
  readonly #bases = new Map<unknown, string>();

  constructor(root: unknown) {
    this.#root = root;
    this.#named.set(Targets.rootBase, root);
    this.#index(root, Targets.rootBase);
  }

  baseOf(schema: unknown): string | undefined {
    return this.#bases.get(schema);
  }

  /** A `dynamic` reference depends on the way that led to it. Every way begins at the root, whose anchor therefore wins. */
  find(reference: string, base: string, dynamic: boolean): Found | undefined {
    const [resource, fragment] = located(reference, base);
    let schema = this.#named.get(resource);
    if (fragment.startsWith("/")) {
      for (const key of pointerKeys(fragment)) {
        schema = Object.hasOwn(Object(schema), key) ? (schema as Record<string, unknown>)[key] : undefined;
      }
    } else {
      if (fragment !== "") schema = this.#named.get(`${resource}#${fragment}`);
      const outermost = fragment === "" ? this.#root : this.#named.get(`${this.baseOf(this.#root)}#${fragment}`);
      if (dynamic && isDynamic(schema) && isDynamic(outermost)) schema = outermost;
    }
    return schema === undefined ? undefined : { schema, base: this.baseOf(schema) ?? resource };
  }

  #index(schema: unknown, outerBase: string): void {
    if (!isObject(schema)) return;
    // Before 2019, an anchor is the fragment of an `$id`.
    const [base, oldAnchor] = typeof schema.$id === "string" ? located(schema.$id, outerBase) : [outerBase, ""];
    if (base !== outerBase) this.#named.set(base, schema);
    this.#bases.set(schema, base);
    for (const anchor of [oldAnchor, schema.$anchor, schema.$dynamicAnchor]) {
      if (anchor) this.#named.set(`${base}#${anchor}`, schema);
    }
    mapSubschemas(schema, (part) => this.#index(part, base));
  }
}

function isDynamic(schema: unknown): boolean {
  return isObject(schema) && Boolean(schema.$dynamicAnchor ?? schema.$recursiveAnchor);
}

function located(reference: string, base: string): [resource: string, fragment: string] {
  const [address = "", fragment = ""] = reference.split("#");
  return [address === "" ? base : (URL.parse(address, base)?.href ?? address), percentDecode(fragment)];
}
