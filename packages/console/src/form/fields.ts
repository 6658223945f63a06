// The fields that a JSON Schema asks for, and the JSON that is typed into them. The mesh checks it against the schema.

interface Common {
  /** Tells it from the form's other fields. */
  id: string;
  /** Its name in its object; undefined for the whole value. */
  key: string | undefined;
  description: string | undefined;
  required: boolean;
}

export type FormField = Common &
  (
    | { kind: "text" | "number" | "json"; initial: string }
    /** Each choice is JSON text. */
    | { kind: "choice"; initial: string; choices: string[] }
    | { kind: "object"; fields: FormField[] }
  );

type Schema = Record<string, unknown>;

const maxDepth = 4;
const maxFields = 200;
const jsonNumber = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;

function asObject(value: unknown): Schema | undefined {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Schema) : undefined;
}

function member(value: unknown, key: string): unknown {
  const object = asObject(value);
  return object && Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Follows a reference within the document, and sees through "this, or null". */
function plain(given: unknown, root: unknown): Schema {
  const schema = asObject(given) ?? {};
  const { $ref, anyOf } = schema;
  const options = Array.isArray(anyOf) ? anyOf.filter((option) => member(option, "type") !== "null") : [];
  if (options.length === 1) return { ...plain(options[0], root), ...schema };
  if (typeof $ref !== "string" || !$ref.startsWith("#/")) return schema;
  return { ...asObject($ref.split("/").slice(1).reduce(member, root)), ...schema };
}

function descriptionOf({ description, type, minimum, maximum }: Schema): string | undefined {
  const bounds = [typeof minimum === "number" && `from ${minimum}`, typeof maximum === "number" && `up to ${maximum}`];
  const range =
    type === "integer" || bounds.some(Boolean) ? [type === "integer" ? "A whole number" : "A number", ...bounds] : [];
  return (
    [typeof description === "string" && description, range.filter(Boolean).join(" ")].filter(Boolean).join(" · ") ||
    undefined
  );
}

/** What has no simpler form, such as a list, is typed as JSON. `example` fills the fields in. */
export function formOf(root: unknown, example?: unknown): FormField {
  let count = 0;

  function fieldOf(
    given: unknown,
    key: string | undefined,
    required: boolean,
    sample: unknown,
    depth: number,
    /** Its object is sent even if nothing is typed. In any other, a default would have it sent unasked. */
    isSent: boolean,
  ): FormField {
    const schema = plain(given, root);
    const description = descriptionOf(schema);
    const common = { id: `field-${count++}`, key, description, required };
    const value = sample === undefined && required && isSent ? schema.default : sample;
    const initial = value === undefined ? "" : JSON.stringify(value);
    const types = [schema.type].flat().filter((type) => type !== "null");
    const type = types.length === 1 ? types[0] : undefined;
    const choices = "const" in schema ? [schema.const] : type === "boolean" ? [true, false] : schema.enum;
    if (Array.isArray(choices)) {
      return { ...common, kind: "choice", initial, choices: [...new Set(choices.map((one) => JSON.stringify(one)))] };
    }
    if (type === "string") return { ...common, kind: "text", initial: typeof value === "string" ? value : "" };
    if (type === "number" || type === "integer") return { ...common, kind: "number", initial };
    const properties = Object.entries(asObject(schema.properties) ?? {});
    if (properties.length === 0 || depth >= maxDepth || count + properties.length > maxFields) {
      return { ...common, kind: "json", initial };
    }
    const needed = Array.isArray(schema.required) ? schema.required : [];
    const fields = properties.map(([name, own]) =>
      fieldOf(
        own,
        name,
        needed.includes(name),
        member(value, name),
        depth + 1,
        value !== undefined || (required && isSent),
      ),
    );
    return { ...common, kind: "object", fields };
  }

  return fieldOf(root, undefined, true, example, 0, true);
}

type Typed = (id: string) => string;

function isBlank(field: FormField, typed: Typed): boolean {
  if (field.kind === "object") return field.fields.every((own) => isBlank(own, typed));
  return (field.kind === "text" ? typed(field.id) : typed(field.id).trim()) === "";
}

/** An optional field that is blank is left out. Numbers stay as they were typed. It throws what is wrong, for a person. */
export function jsonOf(field: FormField, typed: Typed): string {
  const name = field.key === undefined ? "the value" : `"${field.key}"`;
  if (field.kind === "object") {
    const given = field.fields.filter((own) => own.required || !isBlank(own, typed));
    return `{${given.map((own) => `${JSON.stringify(own.key)}:${jsonOf(own, typed)}`).join(",")}}`;
  }
  if (field.kind === "text") return JSON.stringify(typed(field.id));
  const text = typed(field.id).trim();
  if (text === "")
    throw new Error(`${name} is needed; ${field.kind === "json" ? "for none, type null" : "fill it in"}`);
  if (field.kind === "number" && !jsonNumber.test(text)) {
    throw new Error(`${name} is ${text}; give a plain number, such as 1200 or 0.5`);
  }
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`${name} is not JSON: ${(error as Error).message}`);
  }
  return text;
}
