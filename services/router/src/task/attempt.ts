import { ReachError } from "@agent-reach/protocol";
import { holderOf, type Task, type TaskRecord } from "./record.ts";

/** Checks that a handler which names its attempt still has it. */
export function currentAttempt(
  { taskId, fence }: { taskId: string; fence: string },
  task: Task | undefined,
): { record: TaskRecord; agent: string; stamp: number } {
  if (task?.claim === undefined || String(task.claim.stamp) !== fence) {
    throw new ReachError(
      "CANCELED",
      `this attempt at task ${taskId} is over, so its handler can no longer act for it; ` +
        'stop when task.signal aborts, or pass "detached" for work that outlives the task',
    );
  }
  return { record: task.record, agent: holderOf(task.claim).agent, stamp: task.claim.stamp };
}
