// A document's schemas as a graph. Each is translated once, and one level deep, however many operations reach it.
import { isMap } from "@agent-reach/config";
import { toJson } from "@agent-reach/config/expressions";
import { isTrue, itemsOf, type Members, membersOf, present, textsOf } from "../document/data.ts";
import { chainOf, resolved, targetOf } from "../document/references.ts";
import { patternOf, plainKeywordsOf } from "./keywords.ts";

/** A schema in the document. */
export class Part {
  readonly source: Members;
  /** The last step of a reference to it. */
  name: string | undefined;

  constructor(source: Members) {
    this.source = source;
  }
}

export interface Translation {
  /** Draft 2020-12, with a `Part` in place of each schema within. */
  keywords: Members;
  parts: Part[];
  /** Those of `parts` that apply to the value itself, and not to a member of it. */
  inPlace: Part[];
  /** About its length as JSON. */
  size: number;
}

const maxInheritance = 16;

export class SchemaGraph {
  readonly #root: Members;
  /** The mark of the properties that never travel in this direction. */
  readonly #hiding: "readOnly" | "writeOnly";
  readonly #parts = new Map<unknown, Part>();
  readonly #translations = new Map<Part, Translation>();
  readonly #hidden = new Map<unknown, ReadonlySet<string>>();

  constructor(root: Members, direction: "request" | "reply") {
    this.#root = root;
    this.#hiding = direction === "request" ? "readOnly" : "writeOnly";
  }

  partOf(schema: unknown): Part | boolean {
    const chain = chainOf(this.#root, schema);
    const place = chain.findIndex((link) => !isMap(link) || !("$ref" in link) || Object.keys(link).length > 1);
    const source = chain.at(place);
    if (!isMap(source)) return source !== false;
    const part = this.#parts.get(source) ?? new Part(source);
    this.#parts.set(source, part);
    if (place > 0) part.name ??= `${membersOf(chain[place - 1]).$ref}`.split("/").at(-1);
    return part;
  }

  translationOf(part: Part): Translation {
    const known = this.#translations.get(part);
    if (known) return known;
    const keywords = this.#keywordsOf(part.source);
    const parts: Part[] = [];
    const outline = withParts(keywords, (inner) => parts.push(inner) && { type: "object" });
    const inPlace: Part[] = [];
    withParts([keywords.allOf, keywords.anyOf], (inner) => inPlace.push(inner));
    const translation = { keywords, parts, inPlace, size: toJson(outline).text.length };
    this.#translations.set(part, translation);
    return translation;
  }

  /**
   * No keyword is kept under which a schema that allows more would make the whole allow less, as `not` and `if` do, and
   * `oneOf` becomes `anyOf`. So leaving anything out, at any depth, can never refuse a good value.
   */
  #keywordsOf(schema: Members): Members {
    const hidden = this.#hiddenIn(schema, 0);
    const { required, ...plain } = plainKeywordsOf(schema);
    const parts = (list: unknown): unknown[] => itemsOf(list).map((each) => this.partOf(each));
    const [anyOf, oneOf] = [parts(schema.anyOf), parts(schema.oneOf)].filter((list) => list.length > 0);
    const allOf = basesOf(schema).map((base) => this.partOf(this.#notRequiring(hidden, base)));
    const combined = present({ allOf: some(oneOf ? [...allOf, { anyOf: oneOf }] : allOf), anyOf });
    const takesNull = isTrue(schema.nullable) && Object.keys(combined).length > 0;
    return present({
      ...plain,
      required: some(textsOf(required).filter((name) => !hidden.has(name))),
      ...this.#memberKeywordsOf(schema, hidden),
      ...(takesNull ? { anyOf: [...(combined.allOf ? [combined] : (anyOf ?? [])), { type: "null" }] } : combined),
    });
  }

  #memberKeywordsOf(schema: Members, hidden: ReadonlySet<string>): Members {
    const part = (value: unknown): unknown => (isMap(value) || value === false ? this.partOf(value) : undefined);
    const byName = (entries: [string, unknown][]): unknown =>
      some(entries) && Object.fromEntries(entries.map(([name, value]) => [name, this.partOf(value)]));
    const patterned = Object.entries(membersOf(schema.patternProperties));
    const arePatternsUsable = patterned.every(([pattern]) => patternOf(pattern) !== undefined);
    const tuple = itemsOf(schema.prefixItems ?? schema.items);
    return {
      properties: byName(Object.entries(membersOf(schema.properties)).filter(([name]) => !hidden.has(name))),
      patternProperties: arePatternsUsable ? byName(patterned) : undefined,
      additionalProperties: arePatternsUsable ? part(schema.additionalProperties) : undefined,
      propertyNames: part(schema.propertyNames),
      prefixItems: some(tuple.map((item) => this.partOf(item))),
      items: part(schema.items),
      contains: schema.minContains === 0 ? undefined : part(schema.contains),
    };
  }

  /** Its own properties that are marked, and those of the schemas that it is made of. */
  #hiddenIn(schema: unknown, depth: number): ReadonlySet<string> {
    const known = this.#hidden.get(schema);
    if (known || !isMap(schema) || depth > maxInheritance) return known ?? new Set();
    const hidden = new Set<string>();
    this.#hidden.set(schema, hidden);
    for (const [name, property] of Object.entries(membersOf(schema.properties))) {
      const marks = [property, ...itemsOf(membersOf(property).allOf)].flatMap((each) => chainOf(this.#root, each));
      const nearest = marks.map((each) => membersOf(each)[this.#hiding]).find((mark) => mark !== undefined);
      if (isTrue(nearest)) hidden.add(name);
    }
    const target = typeof schema.$ref === "string" ? [targetOf(this.#root, schema.$ref)] : [];
    for (const base of [...target, ...itemsOf(schema.allOf)]) {
      for (const name of this.#hiddenIn(base, depth + 1)) hidden.add(name);
    }
    return hidden;
  }

  /** One member of an `allOf` may require what another hides. */
  #notRequiring(hidden: ReadonlySet<string>, base: unknown): unknown {
    if (hidden.size === 0) return base;
    const { $ref, ...schema } = resolved(this.#root, base);
    const required = textsOf(schema.required);
    const own = this.#hiddenIn(base, 0);
    if (!required.some((name) => hidden.has(name) && !own.has(name))) return base;
    return { ...schema, required: required.filter((name) => !hidden.has(name)) };
  }
}

/** 3.0 says to ignore what stands beside a `$ref`, but authors who write `nullable` there mean it. */
const basesOf = ({ $ref, allOf }: Members): unknown[] => [
  ...(typeof $ref === "string" ? [{ $ref }] : []),
  ...itemsOf(allOf),
];

const some = <T>(list: T[]): T[] | undefined => (list.length > 0 ? list : undefined);

/** A copy in which each `Part` is replaced. */
export function withParts(value: unknown, replace: (part: Part) => unknown): unknown {
  if (value instanceof Part) return replace(value);
  if (Array.isArray(value)) return value.map((item) => withParts(item, replace));
  if (!isMap(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withParts(member, replace)]));
}
