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
  const fields = flatFields(schema);
  if (fields) return { fields, read: (content) => content };
  const field = fieldOf(schema);
  if (field) return single(field, (answer) => answer);
  return single({ type: "string", description: `JSON that fits ${JSON.stringify(schema)}` }, parsedIfJson);
}

function single(field: Field, read: (answer: unknown) => unknown): Form {
  const fields: Fields = { type: "object", properties: { answer: field }, required: ["answer"] };
  return { fields, read: ({ answer = null }) => read(answer) };
}

function flatFields({ type, properties, required }: Record<string, unknown>): Fields | undefined {
  if (type !== "object" || !properties) return undefined;
  const fields = Object.entries(properties).map(([name, member]) => [name, fieldOf(member)] as const);
  if (fields.some(([, field]) => !field)) return undefined;
  return { type, properties: Object.fromEntries(fields), ...(Array.isArray(required) && { required }) } as Fields;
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
