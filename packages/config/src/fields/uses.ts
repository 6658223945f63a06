// What expressions read travels outwards from field to field, until one of them provides it or none is left to.
import { quote } from "@agent-reach/protocol";
import type { Read } from "../expressions/compile.ts";
import { cited } from "../expressions/evaluate.ts";
import { listed, maxProblems, nearest, type Position, type Report } from "../source/problems.ts";
import type { Entry } from "../source/tree.ts";
import type { Field } from "./field.ts";

/** The steps that stand side by side, as the file has them. */
export type Siblings = ReadonlyMap<string, Entry>;

export interface Use extends Partial<Omit<Read, "path">> {
  /** A variable, and the fields below it as far as they are written out. */
  path: readonly string[];
  at: Position;
  /** A step that is named in `needs` has none. */
  expression?: string;
  /** For plain text, which reads nothing: what is wrong with it if `path` names a variable or a step that is there. */
  mistake?: string;
  /** The variables and the steps that it could have named, in the fields that it has passed. */
  offered: (readonly string[])[];
  stepsOffered: Siblings[];
}

export function suspected(path: [variable: string] | ["steps", id: string], at: Position, mistake: string): Use {
  return { path, at, mistake, offered: [], stepsOffered: [] };
}

/** The variables whose fields are always the same. */
export const fixedFields = new Map([
  ["run", ["id", "caller", "labels"]],
  ["schedule", ["at"]],
  ["notice", ["id", "topic", "data", "publisher", "publishedAt", "taskId", "traceId"]],
]);

const elsewhere = new Map([
  ...["item", "index"].map((name) => [name, 'in a step with "forEach", and not in its "if" or "forEach"'] as const),
  ...["round", "previous"].map((name) => [name, 'inside a "repeat"'] as const),
  ["error", 'in a "fallback"'],
  ["output", 'in "compensate" and "checks"'],
  ["notice", 'under "notice"'],
  ["schedule", 'under "schedule"'],
]);

export function complain({ at, expression }: Use, problem: string, report: Report): undefined {
  return report(at, expression ? `in ${cited(expression)}, ${problem}` : problem);
}

/** Reports the part of the path at `index`, unless it is one of `fields`. */
export function checkField(use: Use, index: number, fields: readonly string[], report: Report): void {
  const field = use.path[index];
  if (field === undefined || fields.includes(field)) return;
  const near = nearest(field, fields);
  const advice = near ? `did you mean ${quote(near)}?` : `it has ${listed(fields.slice(0, 20), "and")}`;
  complain(use, `${use.path.slice(0, index).join(".")} has no ${quote(field)}; ${advice}`, report);
}

/** The uses that are left once `variables` are provided. */
export function unbound(uses: readonly Use[], variables: readonly string[], report: Report): Use[] {
  return uses.filter((use) => {
    const variable = use.path[0] as string;
    if (!variables.includes(variable)) return use.offered.push(variables);
    if (use.mistake && use.path.length === 1) report(use.at, use.mistake);
    const fields = fixedFields.get(variable);
    if (fields) checkField(use, 1, fields, report);
    return false;
  });
}

export function reportUnbound(uses: readonly Use[], report: Report): void {
  for (const use of uses.filter(({ mistake }) => !mistake).slice(0, maxProblems)) {
    const variable = use.path[0] as string;
    complain(use, `there is no variable ${quote(variable)}; ${adviceOn(use, variable)}`, report);
  }
}

function adviceOn({ offered, joinedTo }: Use, variable: string): string {
  if (joinedTo) return `a name with "-" goes in brackets, as in input["${joinedTo}${variable}"]`;
  const place = elsewhere.get(variable);
  if (place) return `it is known only ${place}`;
  const known = [...new Set(offered.flat())];
  const near = nearest(variable, known);
  return near ? `did you mean ${quote(near)}?` : `this place has ${listed(known, "and")}, and text goes in quotes`;
}

/** A field within which there are further variables. */
export function providing<F extends Field<unknown>>(variables: readonly string[], field: F): F {
  const read: Field<unknown>["read"] = (value, what, report, uses) => {
    const own: Use[] = [];
    const found = field.read(value, what, report, own);
    for (const use of unbound(own, variables, report)) uses?.push(use);
    return found;
  };
  return { ...field, read };
}

/** A field within which there are these variables and no others. */
export function closed<F extends Field<unknown>>(variables: readonly string[], field: F): F {
  const read: Field<unknown>["read"] = (value, what, report) => {
    const own: Use[] = [];
    const found = field.read(value, what, report, own);
    reportUnbound(unbound(own, variables, report), report);
    return found;
  };
  return { ...field, read };
}
