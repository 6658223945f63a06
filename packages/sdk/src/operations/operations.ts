import { OperatorService } from "@agent-reach/protocol/operator";
import { v7 } from "uuid";
import type { Caller } from "../caller/caller.ts";
import type { TaskHandle } from "../caller/handle.ts";
import type { Connection } from "../connection/connection.ts";
import { checkOptions, flag, id } from "../values/options.ts";
import { deadLetters } from "./dead-letter-calls.ts";
import type { DeadLetters, RetryOptions } from "./dead-letters.ts";
import { type DrainOptions, type DrainOutcome, drain } from "./drain.ts";
import {
  listPauses,
  type Pause,
  type PauseOutcome,
  type PauseTarget,
  pause,
  type ResumeOutcome,
  resume,
} from "./pauses.ts";

export interface Operations {
  readonly deadLetters: DeadLetters;

  /**
   * Runs a final task again as a new root task, with the same input, options and `requestId` but no delay, and
   * removes its dead letter. A dependency that did not succeed must have been retried first. Unless the task
   * succeeded, the new one resumes it: what succeeded in it is reused, and only the rest runs.
   */
  retry<Output = unknown>(id: string, options?: RetryOptions): Promise<TaskHandle<Output>>;

  /** Once it resolves, no router gives an agent work for the target. What runs goes on, and submits are stored. */
  pause(target: PauseTarget): Promise<PauseOutcome>;

  /** Ends the pause on exactly this target. */
  resume(target: PauseTarget): Promise<ResumeOutcome>;

  /** Oldest first. */
  pauses(): Promise<Pause[]>;

  /** Has an instance, named by its id or the start of it, take no more work, finish what it has, and leave. */
  drain(instance: string, options?: DrainOptions): Promise<DrainOutcome>;
}

export function operations(connection: Connection, caller: Caller): Operations {
  async function retry(taskId: string, options: RetryOptions = {}): Promise<TaskHandle> {
    id("the task's id", taskId);
    checkOptions("retry", options, { fromStart: flag });
    const request = { taskId, newTaskId: v7(), fromStart: options.fromStart };
    // Inside a handler it names the attempt, whose `allow` then binds the new task.
    const principal = connection.reader();
    const { newTaskId } = await connection.unary(OperatorService.method.retryTask, request, { principal });
    return caller.handle(newTaskId);
  }

  return {
    deadLetters: deadLetters(connection, caller),
    retry: retry as Operations["retry"],
    pause: (target) => pause(connection, target),
    resume: (target) => resume(connection, target),
    pauses: () => listPauses(connection),
    drain: (instance, options) => drain(connection, instance, options),
  };
}
