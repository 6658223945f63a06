// The small part of a workflow that a model may write. What is not named here is refused, so a new field of workflows
// is closed to it too.
import { nearest } from "@agent-reach/config";
import { isMap, preview } from "@agent-reach/config/expressions";
import { quote } from "@agent-reach/protocol";

type Fields = Record<string, unknown>;

export interface Form {
  /** By id. */
  steps: Map<string, Fields>;
  output: unknown;
  problems: string[];
}

const stepFields = ["id", "call", "input", "forEach", "if", "needs"];
/** A model that knows workflows may add the last three, which are dropped. */
export const planFields = ["steps", "output", "impossible", "kind", "name", "description"];

export function readForm(plan: Fields, offered: readonly string[]): Form {
  const problems = strays(plan, planFields).map((field) => `a plan cannot have ${field}; give "steps" and "output"`);
  const steps = new Map<string, Fields>();
  const listed = listOf(plan.steps);
  if (listed.length === 0) problems.push('"steps" must be a list of one step or more, unless you give "impossible"');
  for (const [at, step] of listed.entries()) {
    if (!isMap(step) || typeof step.id !== "string") {
      problems.push(`step number ${at + 1} must be an object whose "id" is a string`);
      continue;
    }
    const { id, call, input, forEach, if: condition, needs } = step;
    const report = (problem: string): number => problems.push(`step ${quote(id)}: ${problem}`);
    for (const field of strays(step, stepFields))
      report(`${field} is not allowed; a step has only ${stepFields.join(", ")}`);
    if (typeof call !== "string" || !offered.includes(call)) {
      const near = typeof call === "string" && nearest(call, offered);
      const advice = near ? `did you mean ${quote(near)}?` : `give one of ${offered.join(", ")}`;
      report(`"call" is ${preview(call)}, which is not among the capabilities; ${advice}`);
    }
    if (steps.has(id)) report("another step has the same id");
    steps.set(id, { call, needs: given(needs), if: given(condition), forEach: given(forEach), input });
  }
  return { steps, output: plan.output ?? outputOf([...steps.keys()].at(-1)), problems };
}

const strays = (fields: Fields, known: readonly string[]): string[] =>
  Object.keys(fields).flatMap((field) => (known.includes(field) ? [] : quote(field)));

/** A file lists its steps by name, and so may a model. */
function listOf(steps: unknown): unknown[] {
  if (isMap(steps)) return Object.entries(steps).map(([id, step]) => (isMap(step) ? { ...step, id } : step));
  return Array.isArray(steps) ? steps : [];
}

/** Models fill the fields that they have no use for with something empty. */
function given(value: unknown): unknown {
  return value === null || value === "" || (Array.isArray(value) && value.length === 0) ? undefined : value;
}

function outputOf(id = ""): string {
  return `\${{ steps${/^[a-z_]\w*$/i.test(id) ? `.${id}` : `[${JSON.stringify(id)}]`}.output }}`;
}
