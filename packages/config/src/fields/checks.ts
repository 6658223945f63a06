import type { Check } from "../workflows.ts";
import { list } from "./collections.ts";
import { expression, textTemplate } from "./expressions.ts";
import { described, type Field } from "./field.ts";
import { mapping } from "./mapping.ts";

const maxChecks = 100;

/** Conditions on an output. One with no message may be its expression alone. */
export function checks(over: string, whatFails: string): Field<Check[]> {
  const fields = mapping(
    {
      that: described(`What must hold, over ${over}.`, expression),
      message: described(`What ${whatFails} fails with if it does not.`, textTemplate),
    },
    { required: ["that"], refused: { if: 'is not a field of a check; did you mean "that"?' } },
  );
  const check: Field<Check> = {
    read(value, what, report, uses) {
      if (value.type === "mapping") return fields.read(value, what, report, uses);
      const that = expression.read(value, what, report, uses);
      return that === undefined ? undefined : { that };
    },
    write: ({ that, message }) => fields.write(message === undefined ? { that } : { that, message }),
    schema: { anyOf: [fields.schema, expression.schema] },
  };
  return list(check, maxChecks);
}
