// From a workflow's fields, as they are stored, to what the orchestrator runs.
import { marked, partsOf, soleExpression } from "./expressions/template.ts";
import type { OptionsSpec } from "./kinds/workflow/options.ts";
import type { StepSpec } from "./kinds/workflow/step.ts";
import type { WorkflowSpec } from "./kinds/workflow.ts";
import type { Action, Amount, Call, Step, Template, Value, Workflow } from "./workflows.ts";

export function workflowOf({ input, steps, checks = [], ...rest }: WorkflowSpec): Workflow {
  return { ...rest, inputSchema: input, steps: steps.map(stepOf), checks };
}

function stepOf(spec: StepSpec): Step {
  const { id, needs = [], forEach, concurrency, fallback, continueOnError, compensate } = spec;
  return {
    id,
    needs,
    action: actionOf(spec),
    if: spec.if,
    forEach,
    concurrency,
    fallback: fallback && (actionOf(fallback) as Call | Value),
    continueOnError,
    compensate: compensate && (actionOf(compensate) as Call),
  };
}

function actionOf(spec: Omit<StepSpec, "id">): Action {
  const { value, sleep, ask, repeat, input, count, quorum, deadline, arbiter } = spec;
  if (value !== undefined) return { type: "value", value };
  if (sleep !== undefined) return { type: "sleep", ms: timeOf(sleep) as Amount };
  if (repeat) return { type: "repeat", ...repeat, steps: repeat.steps.map(stepOf) };
  if (ask !== undefined) {
    const approvers = JSON.stringify(listOf(spec.approvers));
    const timeoutMs = timeOf(spec.timeout);
    return { type: "ask", question: ask, schema: spec.schema, approvers, timeoutMs, default: spec.default };
  }
  const request = { input, options: optionsOf(spec) };
  if (spec.call !== undefined) return { type: "call", capability: spec.call, ...request };
  const poll = { ...request, count: amountOf(count), quorum: amountOf(quorum), deadlineMs: timeOf(deadline) };
  if (spec.gather !== undefined) return { type: "gather", capability: spec.gather, ...poll };
  return {
    type: "decide",
    capability: spec.decide as string,
    ...poll,
    rules: spec.rules ?? [],
    choices: JSON.stringify(listOf(spec.choices)),
    arbiter:
      arbiter?.capability === undefined
        ? arbiter && { approvers: JSON.stringify(listOf(arbiter.approvers)), timeoutMs: timeOf(arbiter.timeout) }
        : { capability: arbiter.capability },
    notes: spec.notes,
  };
}

function optionsOf(spec: OptionsSpec): Template | undefined {
  const options = JSON.stringify({
    agent: spec.agent,
    instance: spec.instance,
    agentTags: listOf(spec.agentTags),
    version: spec.version,
    session: spec.session,
    priority: spec.priority,
    delayMs: millisecondsOf(spec.delay),
    dependsOn: listOf(spec.dependsOn),
    orderingKey: spec.orderingKey,
    delivery: spec.delivery,
    idempotencyKey: spec.idempotencyKey,
    maxAttempts: spec.maxAttempts,
    backoffMs: millisecondsOf(spec.backoff),
    timeoutMs: millisecondsOf(spec.timeout),
    idleTimeoutMs: millisecondsOf(spec.idleTimeout),
    totalTimeoutMs: millisecondsOf(spec.totalTimeout),
    context: spec.context,
    project: spec.project,
    labels: labelsOf(spec.labels),
    budget: spec.budget,
    allow: listOf(spec.allow),
    onComplete: spec.onComplete,
  });
  return options === "{}" ? undefined : options;
}

function amountOf(given: number | string | undefined): Amount | undefined {
  return typeof given === "string" ? JSON.stringify(given) : given;
}

const timeOf = (duration: number | string | undefined): Amount | undefined => amountOf(millisecondsOf(duration));

const soleIn = (text: string): string | undefined => soleExpression(partsOf(text))?.expression;

/** One name alone needs no brackets, whether it is written or computed. */
function listOf(names: string[] | string | undefined): string[] | string | undefined {
  if (typeof names !== "string") return names;
  const expression = soleIn(names);
  return expression ? marked(`[${expression}].flatten()`) : [names];
}

/** A label is text, also where it is made from a number. */
function labelsOf(labels: OptionsSpec["labels"]): OptionsSpec["labels"] {
  if (typeof labels !== "object") return labels;
  return Object.fromEntries(
    Object.entries(labels).map(([name, text]) => {
      const expression = soleIn(text);
      return [name, expression ? marked(`string(${expression})`) : text];
    }),
  );
}

/** A computed duration has a unit, as a written one does: it is a text such as "5s", or CEL's own duration. */
function millisecondsOf(duration: number | string | undefined): number | string | undefined {
  if (typeof duration !== "string") return duration;
  const text = partsOf(duration.trim())
    .map((part) => (typeof part === "string" ? JSON.stringify(part) : `string(${part.expression})`))
    .join(" + ");
  return marked(`duration(${text}).getMilliseconds()`);
}
