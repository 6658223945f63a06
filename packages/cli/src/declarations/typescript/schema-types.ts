import { isObject, refKeys } from "@agent-reach/protocol";
import { type Keywords, listOf, targetOf } from "../keywords.ts";
import { literal, oneLine } from "../text.ts";

/** A doc comment and its line end, which the text cannot close; nothing if there is no text. */
export function docComment(text: unknown, indent: string): string {
  if (typeof text !== "string" || text.trim() === "") return "";
  return `${indent}/** ${oneLine(text).replaceAll("*/", "*\\/")} */\n`;
}

function union(types: string[]): string {
  const distinct = [...new Set(types)];
  if (distinct.includes("unknown")) return "unknown";
  return distinct.join(" | ") || "never";
}

function intersection(types: string[]): string {
  const known = types.filter((type) => type !== "unknown");
  return known.length > 1 ? known.map((type) => `(${type})`).join(" & ") : (known[0] ?? "unknown");
}

/** TypeScript for one JSON Schema. A rule that types cannot state, such as `minimum` or `not`, is left to the mesh. */
export class SchemaTypes {
  readonly #root: unknown;
  readonly #aliases: string[];
  readonly #names = new Map<string, string>();

  /** The declarations that `$ref`s need are added to `aliases`, which all the schemas of a module share. */
  constructor(root: unknown, aliases: string[]) {
    this.#root = root;
    this.#aliases = aliases;
  }

  typeOf(schema: unknown, indent: string): string {
    if (!isObject(schema)) return schema === false ? "never" : "unknown";
    const nested = (member: unknown): string => this.typeOf(member, indent);
    const type = intersection([
      this.#ownType(schema, indent),
      ...(typeof schema.$ref === "string" ? [this.#alias(schema.$ref)] : []),
      ...[schema.anyOf, schema.oneOf].filter(Array.isArray).map((members) => union(members.map(nested))),
      ...listOf(schema.allOf).map(nested),
    ]);
    return schema.nullable === true ? union([type, "null"]) : type;
  }

  #ownType(schema: Keywords, indent: string): string {
    if ("const" in schema) return literal(schema.const);
    if (Array.isArray(schema.enum)) return union(schema.enum.map(literal));
    const implied = schema.properties || schema.required ? "object" : (schema.items || schema.prefixItems) && "array";
    return union(
      [schema.type ?? implied].flat().map((name) => {
        if (name === "object") return this.#objectType(schema, indent);
        if (name === "array") return this.#arrayType(schema, indent);
        if (name === "integer" || name === "number") return "number";
        return name === "string" || name === "boolean" || name === "null" ? name : "unknown";
      }),
    );
  }

  #objectType(schema: Keywords, indent: string): string {
    const inner = `${indent}  `;
    const required = new Set(listOf(schema.required).map(String));
    const properties = new Map(Object.entries(isObject(schema.properties) ? schema.properties : {}));
    const lines = [...new Set([...properties.keys(), ...required])].map((key) => {
      const member = properties.get(key);
      const name = (/^[A-Za-z_]\w*$/.test(key) ? key : literal(key)) + (required.has(key) ? "" : "?");
      return `${docComment(isObject(member) && member.description, inner)}${inner}${name}: ${this.typeOf(member, inner)};\n`;
    });
    // Beside named properties, other keys are typed only where the schema asks for them: so a misspelt one is caught.
    if (lines.length === 0 || schema.additionalProperties || schema.patternProperties) {
      const uniform = lines.length === 0 && !schema.patternProperties;
      lines.push(`${inner}[key: string]: ${uniform ? this.typeOf(schema.additionalProperties, inner) : "unknown"};\n`);
    }
    return `{\n${lines.join("")}${indent}}`;
  }

  #arrayType(schema: Keywords, indent: string): string {
    // Draft-07 lists a tuple's members in `items`.
    const [members, others] = Array.isArray(schema.items)
      ? [schema.items, schema.additionalItems]
      : [listOf(schema.prefixItems), schema.items];
    const grouped = (member: unknown): string => {
      const type = this.typeOf(member, indent);
      return /^\w+$/.test(type) ? type : `(${type})`;
    };
    if (members.length === 0) return `${grouped(others)}[]`;
    const head = members.map((member, index) => grouped(member) + (index < Number(schema.minItems ?? 0) ? "" : "?"));
    const closed = others === false || Number(schema.maxItems) <= members.length;
    return `[${[...head, ...(closed ? [] : [`...${grouped(others)}[]`])].join(", ")}]`;
  }

  /** A reference becomes a name, so that a recursive schema gives a recursive type. */
  #alias(ref: string): string {
    const steps = refKeys(ref);
    if (!steps) return "unknown";
    const known = this.#names.get(ref);
    if (known) return known;
    const place = this.#aliases.push("");
    const name = `${/^[A-Z][A-Za-z]*/.exec(steps.at(-1) ?? "")?.[0] ?? "Schema"}_${place}`;
    this.#names.set(ref, name);
    this.#aliases[place - 1] = `type ${name} = ${this.typeOf(targetOf(steps, this.#root), "")};\n`;
    return name;
  }
}
