// Where a JSON Schema has room for text and for files. It never judges a value: the routers do that.
import { isObject, refKeys } from "@agent-reach/protocol";
import type { JsonSchema } from "@agent-reach/sdk";

type Node = Record<string, unknown>;

/** `anything` is what a schema that states no type takes. */
export type Kind = "text" | "file" | "files" | "boolean" | "anything" | "other";

export interface Field {
  name: string;
  kinds: ReadonlySet<Kind>;
  required: boolean;
}

export interface Shape {
  /** Of the whole value. */
  kinds: ReadonlySet<Kind>;
  /** It takes an object with any fields. */
  open: boolean;
  /** Empty unless it describes exactly one form of object. */
  fields: Field[];
}

const constraints = ["type", "properties", "required", "items", "enum", "const", "allOf", "not", "$ref"];

export function shapeOf(schema: JsonSchema = true): Shape {
  const forms = formsOf(schema, schema);
  const objects = forms.filter(({ properties }) => isObject(properties) && Object.keys(properties).length > 0);
  const { properties = {}, required } = objects.length === 1 ? (objects[0] as Node) : ({} as Node);
  const needed = new Set(Array.isArray(required) ? required : []);
  return {
    kinds: kindsOf(schema, schema),
    open: objects.length === 0 && forms.some(isOpen),
    fields: Object.entries(properties as Node).map(([name, field]) => ({
      name,
      kinds: kindsOf(field, schema),
      required: needed.has(name),
    })),
  };
}

/** The field that a message's text goes in. With `sure`, an optional one must be named for it. */
export function textFieldOf(fields: readonly Field[], sure = false): Field | undefined {
  const required = fields.filter((field) => field.required);
  const takesText = ({ kinds }: Field): boolean => kinds.has("text") || kinds.has("anything");
  if (required.length > 0) return required.length === 1 ? required.find(takesText) : undefined;
  const able = fields.filter(takesText);
  return able.find(({ name }) => name === "text") ?? (able.length === 1 && !sure ? able[0] : undefined);
}

export function takesFiles({ kinds }: Pick<Field, "kinds">): boolean {
  return kinds.has("file") || kinds.has("files");
}

/** The alternatives of a schema, with its own references followed. */
function formsOf(schema: unknown, root: JsonSchema, seen = new Set<unknown>()): Node[] {
  if (!isObject(schema)) return schema === true ? [{}] : [];
  if (seen.has(schema)) return [];
  seen.add(schema);
  const { $ref, anyOf, oneOf, allOf } = schema;
  const target = typeof $ref === "string" ? lookUp(root, $ref) : undefined;
  const only = Array.isArray(allOf) && allOf.length === 1 ? allOf : undefined;
  const others = target === undefined ? (anyOf ?? oneOf ?? only) : [target];
  if (!Array.isArray(others) || "type" in schema || "properties" in schema) return [schema];
  return others.flatMap((other) => formsOf(other, root, seen));
}

function lookUp(root: JsonSchema, reference: string): unknown {
  return refKeys(reference)?.reduce<unknown>((node, step) => (isObject(node) ? node[step] : undefined), root);
}

function kindsOf(schema: unknown, root: JsonSchema): Set<Kind> {
  return new Set(
    formsOf(schema, root).map((form): Kind => {
      if (isFile(form)) return "file";
      const values = [form.enum, form.const].flat();
      if (hasType(form, "string") || values.some((value) => typeof value === "string")) return "text";
      if (hasType(form, "boolean")) return "boolean";
      if (hasType(form, "array") && formsOf(form.items, root).some(isFile)) return "files";
      return constraints.some((keyword) => keyword in form) ? "other" : "anything";
    }),
  );
}

const hasType = ({ type }: Node, name: string): boolean => [type].flat().includes(name);

/** As Zod writes `z.file()`, and Pydantic `bytes`. */
const isFile = ({ format, contentEncoding }: Node): boolean => format === "binary" || contentEncoding === "binary";

function isOpen(form: Node): boolean {
  const { additionalProperties: rest = true } = form;
  const free = rest === true || (isObject(rest) && Object.keys(rest).length === 0);
  const bound = constraints.some((keyword) => keyword in form && keyword !== "type" && keyword !== "properties");
  return free && !bound && (form.type === undefined || hasType(form, "object"));
}
