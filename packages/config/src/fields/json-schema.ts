import { compileSchema, messageOf } from "@agent-reach/protocol";
import type { Field } from "./field.ts";
import { payload } from "./payload.ts";

/** As text. */
export const jsonSchemaText: Field<string> = {
  ...payload,
  read(value, what, report) {
    const json = payload.read(value, what, report);
    try {
      if (json !== undefined) compileSchema(what, json);
    } catch (error) {
      return report(value.at, messageOf(error));
    }
    return json;
  },
  schema: { type: ["object", "boolean"] },
};
