import type { BudgetStatus, TaskInfo } from "@agent-reach/sdk";
import { describeBudget, describeUsage } from "./budget.ts";
import { describeFailure } from "./failure.ts";
import { toShownJson } from "./json.ts";
import { excerpt, facts, table } from "./table.ts";
import { formatMoment, formatSpan } from "./times.ts";

function pairs(values: object): string {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return given.map(([key, value]) => `${key}=${value}`).join(" ");
}

function describeBudgets({ id, budgets = [] }: TaskInfo): string {
  const whose = ({ of, name }: BudgetStatus): string => (of === "task" && name === id ? "" : ` (${of} ${name})`);
  return budgets.map((budget) => describeBudget(budget) + whose(budget)).join("; ");
}

function describeFences({ id, fences }: TaskInfo): string | undefined {
  return fences
    ?.map(({ allow, setBy }) => `${allow.join(" ") || "nothing"}${setBy === id ? "" : ` (set by ${setBy})`}`)
    .join("; ");
}

export function describeTask(task: TaskInfo): string {
  const summary = facts({
    id: task.id,
    capability: task.capability,
    state: task.state,
    "waiting for": task.waitingFor?.message,
    until: task.waitingFor?.until?.toISOString(),
    "place in queue": task.waitingFor?.place,
    "held by": task.waitingFor?.taskIds?.join(" "),
    "next step": task.waitingFor?.nextStep,
    priority: task.priority,
    delivery: task.delivery,
    "idempotency key": task.idempotencyKey,
    "ordering key": task.orderingKey,
    session: task.session,
    "depends on": task.dependsOn.join(" "),
    "on complete": task.onComplete,
    webhook: task.webhook,
    batch: task.batch,
    "retry of": task.retryOf,
    "request id": task.requestId === task.id ? undefined : task.requestId,
    "reused from": task.reusedFrom,
    "cached from": task.cachedFrom,
    "fallback from": task.fallbackFrom,
    selector: pairs(task.selector),
    labels: pairs(task.labels),
    caller: task.caller,
    allow: describeFences(task),
    "approved by": task.approval && `${task.approval.by}, at ${formatMoment(task.approval.at)}`,
    created: formatMoment(task.createdAt),
    took: task.endedAt && formatSpan(task.createdAt, task.endedAt),
    usage: task.usage && describeUsage(task.usage),
    budget: describeBudgets(task),
    trace: task.traceId,
    parent: task.parentId,
    "started by": task.startedBy,
    context: task.contextId,
    project: task.project,
    input: toShownJson(task.input),
    output: task.output === undefined ? undefined : toShownJson(task.output),
  });
  const attempts = task.attempts.map(
    ({ number, agent, version, instance, outcome, startedAt, endedAt, error, folded }) => [
      folded ? `${number - folded}-${number}` : number,
      outcome ?? "running",
      agent,
      version,
      instance,
      formatSpan(startedAt, endedAt),
      excerpt(error?.message),
    ],
  );
  return [
    summary,
    attempts.length > 0 &&
      table([["ATTEMPT", "OUTCOME", "AGENT", "VERSION", "INSTANCE", "TOOK", "ERROR"], ...attempts]),
    task.error && describeFailure(task.error),
  ]
    .filter(Boolean)
    .join("\n\n");
}
