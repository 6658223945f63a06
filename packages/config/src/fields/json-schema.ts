import { compileSchema, messageOf, type SchemaCheck } from "@agent-reach/protocol";
import { remembered } from "../expressions/cache.ts";
import { isTemplated } from "../expressions/template.ts";
import type { Template } from "../workflows.ts";
import type { Field } from "./field.ts";
import { payload } from "./payload.ts";

/** Those that a schema at the top may be made of. Unknown ones are allowed beside them. */
const keyword =
  /^(\$\w+|type|enum|const|(all|any|one)Of|not|if|required|items|prefixItems|contains|\w*[pP]roperties|propertyNames|pattern|format|(min|max|exclusive|multiple|dependent)\w+|description|title)$/;

const checkOf: (json: string) => SchemaCheck = remembered((json) => compileSchema("this", json));

/** As text. */
export const jsonSchemaText: Field<string> = {
  ...payload,
  read(value, what, report) {
    const json = payload.read(value, what, report);
    if (json === undefined) return undefined;
    const keys = value.type === "mapping" ? [...value.entries.keys()] : [];
    // Such as `{ order: string }`, which JSON Schema would take to allow everything.
    if ("text" in value ? value.type !== "boolean" : keys.length > 0 && !keys.some((key) => keyword.test(key))) {
      return report(value.at, `${what} is not a JSON Schema; give one such as { type: object, required: [id] }`);
    }
    try {
      checkOf(json);
    } catch (error) {
      return report(value.at, messageOf(error).replace("this", what));
    }
    return json;
  },
  schema: { type: ["object", "boolean"] },
};

/** What is wrong with a value, if it has no expression and so is known already. */
export function misfitOf(schema: string | undefined, value: Template, root: string): string | undefined {
  return schema === undefined || isTemplated(value) ? undefined : checkOf(schema)(JSON.parse(value), root);
}
