import { checkPattern, messageOf } from "@agent-reach/protocol";
import type { Field } from "./field.ts";
import { name } from "./scalars.ts";

/** Over capabilities or identities, as in a token's rights. */
export const namePattern: Field<string> = {
  ...name,
  read(value, what, report) {
    const given = name.read(value, what, report);
    try {
      if (given !== undefined) checkPattern(what, given);
    } catch (error) {
      return report(value.at, messageOf(error));
    }
    // Without brackets, YAML makes one text of a list, which would match nothing and look right.
    if (given?.includes(", ")) return report(value.at, `${what} is one text with a comma; put a list in brackets`);
    return given;
  },
};
