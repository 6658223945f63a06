// From a workflow's fields, as they are stored, to what the orchestrator runs.
import { opening, partsOf } from "./expressions/template.ts";
import type { OptionsSpec } from "./kinds/workflow/options.ts";
import type { StepSpec } from "./kinds/workflow/step.ts";
import type { WorkflowSpec } from "./kinds/workflow.ts";
import type { Action, Call, Step, Template, Value, Workflow } from "./workflows.ts";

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
  if (sleep !== undefined) return { type: "sleep", ms: sleep };
  if (repeat) return { type: "repeat", ...repeat, steps: repeat.steps.map(stepOf) };
  if (ask !== undefined) {
    const approvers = templateOf(spec.approvers);
    const timeoutMs = spec.timeout as number | undefined;
    return { type: "ask", question: ask, schema: spec.schema, approvers, timeoutMs, default: spec.default };
  }
  const request = { input, options: optionsOf(spec) };
  if (spec.call !== undefined) return { type: "call", capability: spec.call, ...request };
  const poll = { ...request, count, quorum, deadlineMs: deadline };
  if (spec.gather !== undefined) return { type: "gather", capability: spec.gather, ...poll };
  return {
    type: "decide",
    capability: spec.decide as string,
    ...poll,
    rules: spec.rules ?? [],
    choices: templateOf(spec.choices),
    arbiter:
      arbiter?.capability === undefined
        ? arbiter && { approvers: templateOf(arbiter.approvers), timeoutMs: arbiter.timeout }
        : { capability: arbiter.capability },
    notes: spec.notes,
  };
}

const templateOf = (value: unknown): Template | undefined => JSON.stringify(value);

function optionsOf(spec: OptionsSpec): Template | undefined {
  const { agent, instance, agentTags, version, priority, dependsOn, orderingKey, delivery, idempotencyKey } = spec;
  const { maxAttempts, context, project, labels, budget, onComplete } = spec;
  const options = JSON.stringify({
    ...{ agent, instance, agentTags, version, priority, dependsOn, orderingKey, delivery, idempotencyKey },
    ...{ maxAttempts, context, project, labels, budget, onComplete },
    delayMs: millisecondsOf(spec.delay),
    backoffMs: millisecondsOf(spec.backoff),
    timeoutMs: millisecondsOf(spec.timeout),
    idleTimeoutMs: millisecondsOf(spec.idleTimeout),
    totalTimeoutMs: millisecondsOf(spec.totalTimeout),
  });
  return options === "{}" ? undefined : options;
}

/** A computed duration has a unit, as a written one does: it is a text such as "5s", or CEL's own duration. */
function millisecondsOf(duration: number | string | undefined): number | string | undefined {
  if (typeof duration !== "string") return duration;
  const text = partsOf(duration.trim())
    .map((part) => (typeof part === "string" ? JSON.stringify(part) : `string(${part.expression})`))
    .join(" + ");
  return `${opening} duration(${text}).getMilliseconds() }}`;
}
