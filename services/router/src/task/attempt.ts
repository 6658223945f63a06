import { type Principal, quote, ReachError } from "@agent-reach/protocol";
import { holderOf, type Task, type TaskRecord } from "./record.ts";

/** A fence can be guessed, so it proves only that an attempt is current. The token says whose it is. */
export function actsAs({ identity, grant }: Principal, agent: string): boolean {
  return !grant || grant.role === "admin" || identity === agent;
}

/** Checks that a handler which names its attempt still has it. */
export function currentAttempt(
  { taskId, fence }: { taskId: string; fence: string },
  task: Task | undefined,
  sender: Principal,
): { record: TaskRecord; agent: string; stamp: number } {
  if (task?.claim === undefined || String(task.claim.stamp) !== fence) {
    throw new ReachError(
      "CANCELED",
      `this attempt at task ${taskId} is over${task ? "" : ", or is another mesh's"}, so its handler cannot act for it here; ` +
        'stop when task.signal aborts, or pass "detached" for work that is not part of the task',
    );
  }
  const { agent } = holderOf(task.claim);
  if (!actsAs(sender, agent)) {
    throw new ReachError(
      "PERMISSION_DENIED",
      `${quote(sender.identity)} does not hold task ${taskId}, and so cannot act for it; ` +
        'in a handler, use the connection that serves it, or pass "detached"',
    );
  }
  return { record: task.record, agent, stamp: task.claim.stamp };
}
