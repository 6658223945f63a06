// What several kinds have.
import { budgetRanges, maxAudience, reservedPrefix } from "@agent-reach/protocol";
import { notEmpty } from "../fields/collections.ts";
import { described, type Field, refuse } from "../fields/field.ts";
import { capability, decimal, names, text, wholeNumber } from "../fields/scalars.ts";

const { tokens, cost, tasks } = budgetRanges;

export const budgetFields = {
  tokens: described("Input and output tokens together.", wholeNumber(tokens.min, tokens.max)),
  cost: described("In the one currency of the mesh.", decimal(cost.min, cost.max)),
  tasks: described("Tasks in all.", wholeNumber(tasks.min, tasks.max)),
};

export const approvers = notEmpty(names(maxAudience));

const maxDescriptionBytes = 4096;

export const description = text(maxDescriptionBytes);

/** The capability that a workflow or an action becomes. */
export const declaredName: Field<string> = {
  ...capability,
  read(value, what, report) {
    const given = capability.read(value, what, report);
    if (!given?.startsWith(reservedPrefix)) return given;
    return refuse(value, what, `names under "${reservedPrefix}" are the mesh's own, so begin it with another`, report);
  },
};
