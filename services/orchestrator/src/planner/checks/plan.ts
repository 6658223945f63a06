// From what a model says to a workflow that may run, or to what is wrong with it. It is pure, so a replay agrees.
import { createHash } from "node:crypto";
import { encodeConfig, readFiles, yamlOf } from "@agent-reach/config";
import { fromJson, toJson } from "@agent-reach/config/expressions";
import { policiesOf } from "@agent-reach/config/in-force";
import type { Call, Workflow } from "@agent-reach/config/workflows";
import { hasReason, type Plan, quote, shortened } from "@agent-reach/protocol";
import { noInput } from "../fixed-values.ts";
import { planIn } from "../reply.ts";
import type { Offer } from "../shortlist.ts";
import { flowProblems } from "./flow.ts";
import { type Form, readForm } from "./form.ts";

/** What a plan is made for, and judged by. */
export interface Brief {
  text: string;
  /** All within the caller's rights. */
  offers: readonly Offer[];
  maxSteps: number;
  /** What is left of the tightest budget of tasks, if there is one. */
  maxTasks?: number | undefined;
}

export interface Accepted {
  plan: Plan;
  workflow: Workflow;
}

export type Verdict = Accepted | { impossible: string } | { problems: string[] };

const maxProblems = 8;
const maxProblemBytes = 400;
const maxDescriptionBytes = 4096;

export function judge(reply: string, brief: Brief): Verdict {
  try {
    const verdict = examine(reply, brief);
    if (!Array.isArray(verdict)) return verdict;
    return { problems: verdict.slice(0, maxProblems).map((problem) => shortened(problem, maxProblemBytes)) };
  } catch (error) {
    if (!(error instanceof RangeError) && !hasReason(error, "TOO_LARGE")) throw error;
    return { problems: ["the plan is too large or too deeply nested; write a simpler one"] };
  }
}

function examine(reply: string, brief: Brief): Exclude<Verdict, { problems: string[] }> | string[] {
  const { offers, maxSteps, maxTasks = Number.POSITIVE_INFINITY } = brief;
  const written = planIn(reply);
  if (typeof written === "string") return [written];
  const offered = offers.map(({ capability }) => capability);
  const form = readForm(written, offered);
  const { impossible } = written;
  if (impossible && typeof impossible === "string") {
    if (form.steps.size === 0) return { impossible: shortened(impossible, maxProblemBytes) };
    // To run a part of what was asked, and call that success, would mislead.
    form.problems.unshift('give either "steps" that do all of the request, or "impossible" and no steps');
  }
  if (form.steps.size > maxSteps) {
    const bound = maxSteps === maxTasks ? "the budget has room for" : "the limit is";
    return [`the plan has ${form.steps.size} steps, and ${bound} ${maxSteps}`];
  }
  if (form.problems.length > 0) return form.problems;

  const name = `plan.${createHash("sha256").update(brief.text).digest("hex").slice(0, 8)}`;
  const { lines, places } = fileOf(name, brief.text, form);
  const { documents, problems } = readFiles([{ name: "plan", text: lines.join("\n") }]);
  const document = [...documents.values()][0]?.document;
  if (!document || problems.length > 0) return problems.map(({ line, message }) => `${places[line - 1]}: ${message}`);

  const workflow = policiesOf(encodeConfig([document])).workflows.get(name) as Workflow;
  const misfits = flowProblems(workflow, offers);
  const tasks = workflow.steps.reduce((sum, { forEach }) => sum + leastTasksOf(forEach), 0);
  if (tasks > maxTasks) misfits.push(`the plan makes ${tasks} calls, and the budget has room for ${maxTasks}`);
  if (misfits.length > 0) return misfits;
  const capabilities = [...new Set(workflow.steps.map(({ action }) => (action as Call).capability))].sort();
  return { plan: { name, capabilities, yaml: yamlOf(document) }, workflow };
}

/** A line for each step, so that a problem's line says which step has it. */
function fileOf(name: string, text: string, { steps, output }: Form): { lines: string[]; places: string[] } {
  const description = shortened(text, maxDescriptionBytes);
  const head = JSON.stringify({ kind: "Workflow", name, description, input: noInput });
  const members = [...steps].map(([id, step], at) => `${at > 0 ? "," : ""}${JSON.stringify(id)}:${toJson(step).text}`);
  return {
    lines: [`${head.slice(0, -1)},"steps":{`, ...members, `},"output":${toJson(output).text}}`],
    places: ["the plan", ...[...steps.keys()].map((id) => `step ${quote(id)}`), "the output"],
  };
}

/** A list that is computed counts as one item. The router holds the run to its budget whatever that turns out to be. */
function leastTasksOf(forEach: string | undefined): number {
  const items = forEach === undefined ? undefined : fromJson(forEach);
  return Array.isArray(items) ? items.length : 1;
}
