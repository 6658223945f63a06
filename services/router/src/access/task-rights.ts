// Who may do what with a task that exists. All of it is decided on the record, so none of it costs a read.
import {
  bridgeAgent,
  isBuiltIn,
  mayIn,
  orchestratorAgent,
  type Principal,
  quote,
  ReachError,
} from "@agent-reach/protocol";
import { agentOf, askedFor, ownerOf, type Task, type TaskRecord } from "../task/record.ts";

/** The capability by which rights over a task go. A step, a sleep or a question goes by the task that it is part of. */
export function governingCapability(record: TaskRecord): string {
  const whole = record.parentId && isBuiltIn(record.capability) ? record.chain?.at(-1)?.capability : undefined;
  return whole ?? askedFor(record);
}

function isAskedBy(record: TaskRecord, identity: string): boolean {
  return record.caller === identity || ownerOf(record) === identity;
}

function isHeldBy(task: Task, identity: string): boolean {
  return task.claim !== undefined && agentOf(task) === identity;
}

/** What the bridge notes for itself may hold a reply as it was before the action's middleware redacted it. */
function isBookkeeping({ via, capability }: TaskRecord): boolean {
  return via === bridgeAgent && isBuiltIn(capability);
}

export function mayRead(principal: Principal, task: Task): boolean {
  const { identity, grant } = principal;
  const { record } = task;
  if (!grant || record.via === identity) return true;
  if (isAskedBy(record, identity) && !isBookkeeping(record)) return true;
  // A step's idempotency key may join it to a task that the run's caller submitted itself.
  if (record.idempotency && identity === orchestratorAgent) return true;
  return isHeldBy(task, identity) || mayIn(principal, "read", "tasks", governingCapability(record));
}

/** To cancel or retry it. A run's caller may not do so to one step, which could be its approval or its compensation. */
export function maySteer(principal: Principal, task: Task): boolean {
  const { identity, grant } = principal;
  const { record } = task;
  if (!grant || (record.via ? record.via === identity : isAskedBy(record, identity))) return true;
  return isHeldBy(task, identity) || mayIn(principal, "admin", "tasks", governingCapability(record));
}

export function demandRead(principal: Principal, task: Task): void {
  if (!mayRead(principal, task)) throw notOwn(principal, task.record.id, "read");
}

export function demandSteer(principal: Principal, task: Task): void {
  if (maySteer(principal, task)) return;
  const { id, via, parentId } = task.record;
  if (!via || !isAskedBy(task.record, principal.identity)) throw notOwn(principal, id, "admin");
  const message = `task ${id} is a step of task ${parentId}, which alone decides on it; cancel or retry that`;
  throw new ReachError("PERMISSION_DENIED", message, { taskId: id });
}

/** Having run a task gives no right to score it. */
export function demandRate(principal: Principal, { record }: Task): void {
  const { identity, grant } = principal;
  if (!grant || isAskedBy(record, identity) || mayIn(principal, "admin", "tasks", governingCapability(record))) return;
  throw notOwn(principal, record.id, "admin");
}

/** It names neither the capability nor the caller, which are part of what may not be read. */
export function notOwn({ identity }: Principal, taskId: string, right: "read" | "admin"): ReachError {
  return new ReachError(
    "PERMISSION_DENIED",
    `task ${taskId} is not one of ${quote(identity)}'s own; ` +
      `use its caller's token, or one that was made with --${right} tasks:CAPABILITY`,
  );
}
