// Whether what reads a step names one that is there, and reads it in a way that can work.
import { quote } from "@agent-reach/protocol";
import { entryOf } from "../../fields/mapping.ts";
import { checkField, complain, type Siblings, type Use } from "../../fields/uses.ts";
import { listed, maxProblems, nearest, type Position, type Report } from "../../source/problems.ts";
import type { Value } from "../../source/tree.ts";

export const maxListed = 12;
const viewFields = ["output", "state", "error"];
const states: readonly unknown[] = ["succeeded", "failed", "skipped"];

/** Those of a workflow or a repeat. */
export function stepsIn(holder: Value | undefined): Siblings {
  const source = holder && entryOf(holder, "steps")?.value;
  return source?.type === "mapping" ? source.entries : new Map();
}

/** The uses of steps that are not among `siblings`, and of other variables. It notes the others in `found`. */
export function outside(
  uses: readonly Use[],
  siblings: Siblings,
  report: Report,
  found?: Map<string, Position>,
): Use[] {
  return uses.filter((use) => {
    const [variable, id] = use.path;
    if (variable !== "steps" || id === undefined) return true;
    const step = siblings.get(id);
    if (!step) return use.stepsOffered.push(siblings);
    if (use.mistake) return report(use.at, use.mistake);
    checkView(use, step.value, report);
    if (!found?.has(id)) found?.set(id, use.at);
    return false;
  });
}

/** For a use of `step` under `steps` or `previous`. */
export function checkView(use: Use, step: Value, report: Report): void {
  checkField(use, 2, viewFields, report);
  const { path, comparedTo = [], isCondition } = use;
  if (path.length !== 3) return;
  const read = path.join(".");
  const stray = comparedTo.find((literal) => !states.includes(literal));
  if (path[2] === "state" && stray !== undefined) {
    const never = typeof stray === "string" ? quote(stray) : stray;
    complain(use, `${read} is never ${never}; a step's state is "succeeded", "failed" or "skipped"`, report);
  }
  // Either of the two gives the output another shape.
  const isAnswer = entryOf(step, "ask") && !entryOf(step, "fallback") && !entryOf(step, "forEach");
  if (path[2] === "output" && isAnswer && (isCondition || comparedTo.length > 0)) {
    complain(use, `the output of an "ask" is { value, by, at }; the answer is ${read}.value`, report);
  }
}

/** For the uses that no steps around them have taken. */
export function reportUnknownSteps(uses: readonly Use[], report: Report): void {
  // With no steps to be read, that is the one mistake.
  const unknown = uses.filter(
    ({ path, mistake, stepsOffered }) => path[0] === "steps" && !mistake && stepsOffered.some(({ size }) => size > 0),
  );
  for (const use of unknown.slice(0, maxProblems)) complain(use, explainUnknown(use), report);
}

function explainUnknown({ path, expression, stepsOffered }: Use): string {
  const id = path[1] as string;
  const inner = stepsOffered.map((siblings) => withinRepeat(siblings, id)).find(Boolean);
  if (inner) {
    const advice = expression
      ? `from here, its last output is steps.${inner.repeat}.output${inner.below}`
      : `give ${quote(inner.repeat)}`;
    return `step ${quote(id)} is inside the repeat ${quote(inner.repeat)}; ${advice}`;
  }
  const ids = [...new Set(stepsOffered.flatMap((siblings) => [...siblings.keys()]))];
  const near = nearest(id, ids);
  const advice = near
    ? `did you mean ${quote(near)}?`
    : `this place has ${listed(ids.length > maxListed ? [...ids.slice(0, maxListed), "more"] : ids, "and")}`;
  return `there is no step ${quote(id)}; ${advice}`;
}

/** The repeat among `siblings` that holds a step at any depth, and the way from its output to that step's. */
function withinRepeat(siblings: Siblings, id: string): { repeat: string; below: string } | undefined {
  for (const [repeat, { value }] of siblings) {
    const steps = stepsIn(entryOf(value, "repeat")?.value);
    const inner = steps.has(id) ? { repeat: id, below: "" } : withinRepeat(steps, id);
    if (!inner) continue;
    // A hyphen may follow a dot only in the first name.
    const field = /^\p{N}|-/u.test(inner.repeat) ? `["${inner.repeat}"]` : `.${inner.repeat}`;
    return { repeat, below: `${entryOf(value, "forEach") ? "[0]" : ""}${field}${inner.below}` };
  }
  return undefined;
}
