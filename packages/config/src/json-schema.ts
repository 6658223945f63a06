import { formatSchema } from "./file-format.ts";
import { kinds } from "./kinds/all.ts";

/** For editors. Draft 7, which all of them know. */
export function jsonSchema(): object {
  const definitions = [...kinds.values()].map(({ kind, description, fields: { schema } }) => [
    kind,
    {
      description,
      ...schema,
      properties: {
        $schema: { type: "string" },
        format: formatSchema,
        kind: { const: kind },
        ...(schema.properties as object),
      },
    },
  ]);
  const document = {
    type: "object",
    required: ["kind"],
    properties: { kind: { enum: [...kinds.keys()] } },
    // Unlike `oneOf`, this makes an editor report the mistakes of the kind that was meant, and of no other.
    allOf: [...kinds.keys()].map((kind) => ({
      if: { required: ["kind"], properties: { kind: { const: kind } } },
      // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword
      then: { $ref: `#/definitions/${kind}` },
    })),
  };
  const one = { $ref: "#/definitions/document" };
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "A file for reach apply",
    anyOf: [one, { type: "array", items: one }, { type: "null" }],
    definitions: Object.assign(
      { document },
      Object.fromEntries(definitions),
      ...[...kinds.values()].map((kind) => kind.definitions),
    ),
  };
}
