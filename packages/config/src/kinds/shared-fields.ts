// What policies and workflows both have.
import { budgetRanges, maxAudience } from "@agent-reach/protocol";
import { notEmpty } from "../fields/collections.ts";
import { described } from "../fields/field.ts";
import { decimal, names, wholeNumber } from "../fields/scalars.ts";

const { tokens, cost, tasks } = budgetRanges;

export const budgetFields = {
  tokens: described("Input and output tokens together.", wholeNumber(tokens.min, tokens.max)),
  cost: described("In the one currency of the mesh.", decimal(cost.min, cost.max)),
  tasks: described("Tasks in all.", wholeNumber(tasks.min, tasks.max)),
};

export const approvers = notEmpty(names(maxAudience));
