// What policies and workflows both have.
import { costUnits, maxAudience } from "@agent-reach/protocol";
import { described } from "../fields/field.ts";
import { decimal, names, wholeNumber } from "../fields/scalars.ts";

const amount = wholeNumber(1, Number.MAX_SAFE_INTEGER);

export const budgetFields = {
  tokens: described("Input and output tokens together.", amount),
  cost: described("In the one currency of the mesh.", decimal(1 / costUnits, 9_000_000)),
  tasks: described("Tasks in all.", amount),
};

export const approvers = names(maxAudience);
