import { isObject } from "@agent-reach/protocol";
import { type Keywords, listOf } from "../keywords.ts";
import { flatten, kindsOf } from "./schema-parts.ts";
import { comment, type Declarations, pascalCase, pythonString } from "./source.ts";

/** Where in a schema a type is wanted. */
interface Place {
  /** For the name of its declaration, if it needs one. */
  hint: string;
  /** How many objects and arrays hold it. */
  depth: number;
  /** The `anyOf` and `oneOf` lists of which a member has been chosen. */
  chosen: readonly unknown[];
}

/** The type of one set of parts. */
interface Shape {
  depth: number;
  name?: string;
  /** Undefined while it is being written. */
  type?: string;
}

/** Unions multiply, so past these the rest of a schema is `Any`. */
const maxShapes = 10_000;
const maxNesting = 100;
/** A longer type is named, so that one which is referred to again and again is written once. */
const maxInlineLength = 100;
const maxHintLength = 60;

const scalars = new Map(
  Object.entries({ string: "str", integer: "int", number: "float", boolean: "bool", null: "None" }),
);

/** Not with `|`, which fails at run time beside a quoted name. */
function union(types: readonly string[]): string {
  const distinct = [...new Set(types)].filter((type) => type !== "Never");
  if (distinct.includes("Any")) return "Any";
  return distinct.length > 1 ? `Union[${distinct.join(", ")}]` : (distinct[0] ?? "Never");
}

/** Python 3.10 takes a quoted name for a reference in `typing`'s generics alone. */
const listType = (item: string): string => `${item.startsWith('"') ? "List" : "list"}[${item}]`;
const dictType = (value: string): string => `${value.startsWith('"') ? "Dict" : "dict"}[str, ${value}]`;

function literalOf(value: unknown): string | undefined {
  if (typeof value === "string") return pythonString(value);
  if (typeof value === "boolean") return value ? "True" : "False";
  return Number.isSafeInteger(value) ? String(value) : undefined;
}

function enumType(values: readonly unknown[]): string {
  const literals = values.flatMap((value) => literalOf(value) ?? []);
  const others = values
    .filter((value) => literalOf(value) === undefined)
    .map((value) => (value === null ? "None" : typeof value === "number" ? "float" : "Any"));
  return union([literals.length > 0 ? `Literal[${literals.join(", ")}]` : "Never", ...others]);
}

/** Python for one JSON Schema. A rule that types cannot state, such as `minimum` or `not`, is left to the mesh. */
export class SchemaTypes {
  readonly #root: unknown;
  readonly #name: string;
  readonly #side: "input" | "output";
  readonly #declarations: Declarations;
  readonly #ids = new Map<unknown, number>();
  readonly #shapes = new Map<string, Shape>();
  #nesting = 0;

  /** `name` must have been reserved. */
  constructor(root: unknown, name: string, side: "input" | "output", declarations: Declarations) {
    this.#root = root;
    this.#name = name;
    this.#side = side;
    this.#declarations = declarations;
  }

  /** Declares the name, and all that it needs. It gives what the name stands for. */
  declare(): string {
    const type = this.#typeOf([this.#root], { hint: this.#name, depth: 0, chosen: [] });
    if (type !== this.#name) this.#declarations.alias(this.#name, type);
    return type;
  }

  #typeOf(schemas: readonly unknown[], place: Place): string {
    const { parts, label } = flatten(schemas, this.#root);
    const key = [...parts, ...place.chosen].map((part) => this.#idOf(part)).join();
    const hint = label && pascalCase(label) ? this.#name + pascalCase(label) : place.hint;
    const known = this.#shapes.get(key);
    // A type may hold itself only within an object or an array.
    if (known) return known.type ?? (known.depth < place.depth ? `"${this.#nameOf(known, hint)}"` : "Any");
    if (this.#shapes.size >= maxShapes || this.#nesting >= maxNesting) return "Any";
    const shape: Shape = { depth: place.depth, ...(this.#shapes.size === 0 && { name: this.#name }) };
    this.#shapes.set(key, shape);
    this.#nesting++;
    const type = this.#write(parts, shape, { ...place, hint });
    this.#nesting--;
    const isDeclared = type === shape.name || (shape.name === this.#name && place.depth === 0);
    const needsName = shape.name !== undefined || type.length > maxInlineLength;
    shape.type = needsName && !isDeclared ? this.#declarations.alias(this.#nameOf(shape, hint), type) : type;
    return shape.type;
  }

  #write(parts: Keywords[], shape: Shape, place: Place): string {
    const orNone = parts.some(({ nullable }) => nullable === true) ? ["None"] : [];
    const listed = parts.find((part) => "const" in part) ?? parts.find((part) => Array.isArray(part.enum));
    if (listed) return union([enumType("const" in listed ? [listed.const] : listOf(listed.enum)), ...orNone]);
    const choice = parts
      .flatMap(({ anyOf, oneOf }) => [anyOf, oneOf])
      .find((members) => Array.isArray(members) && !place.chosen.includes(members));
    if (choice)
      return union([...listOf(choice).map((member) => this.#choose(member, choice, parts, place)), ...orNone]);
    const kinds = kindsOf(parts);
    if (!kinds) return "Any";
    const types = kinds.map((kind) => {
      if (kind === "array") return this.#arrayType(parts, place);
      if (kind === "object") return this.#objectType(parts, kinds.length + orNone.length === 1 ? shape : {}, place);
      if (kind === "string" && parts.some(({ format }) => format === "binary")) return "Union[bytes, reach_mesh.File]";
      return scalars.get(kind) ?? "Any";
    });
    return union([...types, ...orNone]);
  }

  /** What stands beside a union holds for each member. Where nothing does, the member is the same type as elsewhere. */
  #choose(member: unknown, choice: unknown, parts: Keywords[], place: Place): string {
    const chosen = [...place.chosen, choice];
    const isSpent = (part: Keywords): boolean =>
      [part.anyOf, part.oneOf].every((members) => !members || chosen.includes(members)) &&
      kindsOf([part]) === undefined;
    const rest = parts.filter((part) => !isSpent(part));
    return this.#typeOf([member, ...rest], { ...place, chosen: rest.length > 0 ? chosen : [] });
  }

  #objectType(parts: Keywords[], shape: Pick<Shape, "name">, { hint, depth }: Place): string {
    const within = (key: string): Place => ({ hint: hint + pascalCase(key), depth: depth + 1, chosen: [] });
    const required = new Set(parts.flatMap((part) => listOf(part.required).map(String)));
    const properties = new Map<string, unknown[]>();
    for (const [key, member] of parts.flatMap((part) => Object.entries(part.properties ?? {})))
      properties.set(key, [...(properties.get(key) ?? []), member]);
    const keys = [...new Set([...properties.keys(), ...required])];
    const isPatterned = parts.some(({ patternProperties }) => patternProperties);
    const others = parts.map(({ additionalProperties }) => additionalProperties || undefined);
    if (keys.length === 0) return dictType(isPatterned ? "Any" : this.#typeOf(others, within("value")));
    // A TypedDict refuses any other key, which is wrong where the schema asks for them.
    if (this.#side === "input" && (isPatterned || others.some(Boolean))) return "dict[str, Any]";
    const name = this.#nameOf(shape, hint);
    const members = keys.map((key) => {
      const schemas = properties.get(key) ?? [];
      const type = this.#typeOf(schemas, within(key));
      const described = comment(schemas.find(isObject)?.description, "    ");
      return `${described}    ${pythonString(key)}: ${required.has(key) ? type : `NotRequired[${type}]`},\n`;
    });
    return this.#declarations.typedDict(name, members.join(""));
  }

  /** A tuple arrives as a list, whose members all have one type. */
  #arrayType(parts: Keywords[], { hint, depth }: Place): string {
    const typeOf = (...schemas: unknown[]): string =>
      this.#typeOf(schemas, { hint: `${hint}Item`, depth: depth + 1, chosen: [] });
    const tuple = parts.find(({ items, prefixItems }) => Array.isArray(items) || prefixItems);
    if (!tuple) return listType(typeOf(...parts.map(({ items }) => items)));
    // Draft-07 lists a tuple's members in `items`.
    const [members, others] = Array.isArray(tuple.items)
      ? [tuple.items, tuple.additionalItems]
      : [listOf(tuple.prefixItems), tuple.items];
    const all = Number(tuple.maxItems) <= members.length ? members : [...members, others];
    return listType(union(all.map((member) => typeOf(member))));
  }

  #nameOf(shape: Pick<Shape, "name">, hint: string): string {
    shape.name ??= this.#declarations.reserve(hint.slice(0, this.#name.length + maxHintLength));
    return shape.name;
  }

  #idOf(part: unknown): number {
    if (!this.#ids.has(part)) this.#ids.set(part, this.#ids.size);
    return this.#ids.get(part) as number;
  }
}
