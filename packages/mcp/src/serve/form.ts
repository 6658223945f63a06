// A question takes any JSON, and MCP's forms are flat objects of strings, numbers, booleans and choices.
import type { JsonSchema } from "@agent-reach/sdk";
import { type ElicitRequestFormParams, specTypeSchemas } from "@modelcontextprotocol/server";

type Fields = ElicitRequestFormParams["requestedSchema"];
type Field = Fields["properties"][string];

export interface Form {
  fields: Fields;
  /** The answer that a filled form gives. Whether it fits is for the router to say. */
  read(content: Record<string, unknown>): unknown;
}

const formats = ["email", "uri", "date", "date-time"];

export function formFor(schema: JsonSchema | undefined): Form {
  if (typeof schema !== "object" || Object.keys(schema).every((keyword) => keyword === "$schema")) {
    return single({ type: "string" }, (answer) => answer);
  }
  const flat = flatForm(schema);
  if (flat) return flat;
  const field = fieldOf(schema);
  if (field) return single(field, (answer) => answer);
  return single({ type: "string", description: `JSON that fits ${JSON.stringify(schema)}` }, parsedIfJson);
}

function single(field: Field, read: (answer: unknown) => unknown): Form {
  const fields: Fields = { type: "object", properties: { answer: field }, required: ["answer"] };
  return { fields, read: ({ answer = null }) => read(answer) };
}

/** A member that may be null is an optional field. Left empty, it is null if the schema requires it. */
function flatForm({ type, properties, required }: Record<string, unknown>): Form | undefined {
  if (type !== "object" || !properties) return undefined;
  const members = Object.entries(properties).map(([name, member]) => {
    const besidesNull = withoutNull(member);
    return { name, field: fieldOf(besidesNull ?? member), nullable: besidesNull !== undefined };
  });
  if (members.some(({ field }) => !field)) return undefined;
  const nullables = new Set(members.filter(({ nullable }) => nullable).map(({ name }) => name));
  const needed: string[] = Array.isArray(required) ? required : [];
  const nulls = Object.fromEntries(needed.filter((name) => nullables.has(name)).map((name) => [name, null]));
  const fields = {
    type,
    properties: Object.fromEntries(members.map(({ name, field }) => [name, field])),
    ...(Array.isArray(required) && { required: needed.filter((name) => !nullables.has(name)) }),
  } as Fields;
  return { fields, read: (content) => ({ ...nulls, ...content }) };
}

/** The T of "T or null", written with `anyOf` or as a list of types. Undefined for any other schema. */
function withoutNull(schema: unknown): object | undefined {
  if (typeof schema !== "object" || schema === null) return undefined;
  const { anyOf, default: preset, ...rest } = schema as Record<string, unknown>;
  const choices = anyOf ?? (Array.isArray(rest.type) && rest.type.map((type) => ({ type })));
  if (!Array.isArray(choices) || choices.length !== 2) return undefined;
  const others = choices.filter((choice) => choice?.type !== "null");
  if (others.length !== 1) return undefined;
  return { ...rest, ...others[0], ...(preset !== undefined && preset !== null && { default: preset }) };
}

/** With only the keywords that a form has. Undefined if no field can hold such a value. */
function fieldOf(schema: unknown): Field | undefined {
  if (typeof schema !== "object" || schema === null) return undefined;
  const { format, ...rest } = schema as Record<string, unknown>;
  const given = { ...("enum" in rest && { type: "string" }), ...rest };
  const known = formats.includes(format as string) ? { ...given, format } : given;
  const { value } = specTypeSchemas.PrimitiveSchemaDefinition["~standard"].validate(known) as { value?: Field };
  // A choice among numbers would pass as a plain field, with its choices gone.
  return value && "enum" in rest === "enum" in value ? value : undefined;
}

function parsedIfJson(answer: unknown): unknown {
  try {
    return JSON.parse(String(answer));
  } catch {
    return answer;
  }
}
