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
      `this attempt at task ${taskId} is over${task ? "" : ", or is another mesh's"}, so its handler cannot act for it here; ` +
        'stop when task.signal aborts, or pass "detached" for work that is not part of the task',
    );
  }
  return { record: task.record, agent: holderOf(task.claim).agent, stamp: task.claim.stamp };
}
