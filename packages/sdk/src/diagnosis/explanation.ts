import type { ReachError } from "@agent-reach/protocol";
import * as wire from "@agent-reach/protocol/diagnosis";
import { errorOf, type TaskState, taskStateNames, toWaitingFor, type WaitingFor } from "../caller/task-info.ts";
import type { Connection } from "../connection/connection.ts";
import type { ReadJson } from "../values/json.ts";
import { id as checkId } from "../values/options.ts";
import { dateIfSet, dateOf } from "../values/time.ts";
import { type RoutingChoice, toChoice } from "./choice.ts";

export interface Explanation {
  id: string;
  state: TaskState;
  /** The task's own wait. Absent once it is final. */
  waitingFor?: WaitingFor | undefined;
  /** The conclusion, for people. */
  message: string;
  nextStep: string;
  /** The step at which the wait begins, which may be the task's own. Absent for a final task, and in a deadlock. */
  blocker?: ExplanationStep | undefined;
  /** The ids of tasks of which each waits for the next, and the last for the first. */
  deadlock?: string[] | undefined;
  /** The task itself, then depth first those that it waits for. At most 50. */
  steps: ExplanationStep[];
  /** Among which instances it goes, or went, to one. Absent if it never will. */
  choice?: RoutingChoice | undefined;
}

export interface ExplanationStep {
  id: string;
  capability: string;
  state: TaskState;
  /** 0 for the task that was asked about. The nearest earlier step of a lesser depth waits for this one. */
  depth: number;
  waitingFor?: WaitingFor | undefined;
  error?: ReachError | undefined;
  /** If an instance has the task. */
  attempt?:
    | {
        number: number;
        agent: string;
        instance: string;
        /** Both are absent while the registry does not answer. */
        host?: string | undefined;
        pid?: number | undefined;
        startedAt: Date;
        /** When it last sent progress or a delta. */
        lastEventAt?: Date | undefined;
        /** Its last progress, unless that is over 4 KiB, or lies behind a long run of deltas. */
        progress?: unknown;
      }
    | undefined;
  /** An earlier step is the same task. */
  repeated: boolean;
  /** It waits for more tasks than the steps show. */
  truncated: boolean;
}

export async function explainTask(connection: Connection, read: ReadJson, id: string): Promise<Explanation> {
  checkId("the task's id", id);
  const response = await connection.unary(wire.DiagnosisService.method.explainTask, { id });
  const { message, nextStep, blockerId, deadlockIds } = response;
  const steps = response.steps.map((step) => toStep(step, read));
  const { state, waitingFor } = steps[0] as ExplanationStep;
  const blocker = steps.find((step) => step.id === blockerId);
  const deadlock = deadlockIds.length > 0 ? deadlockIds : undefined;
  const choice = response.choice && toChoice(response.choice);
  return { id, state, waitingFor, message, nextStep, blocker, deadlock, steps, choice };
}

function toStep(step: wire.ExplanationStep, read: ReadJson): ExplanationStep {
  const { taskId, capability, depth, waitingFor, error, attempt, repeated, truncated } = step;
  return {
    id: taskId,
    capability,
    state: taskStateNames.nameOf(step.state),
    depth,
    waitingFor: waitingFor && toWaitingFor(waitingFor),
    error: error && errorOf({ taskId, error }),
    attempt: attempt && {
      number: attempt.number,
      agent: attempt.agent,
      instance: attempt.instance,
      host: attempt.host || undefined,
      pid: attempt.pid || undefined,
      startedAt: dateOf(attempt.startedAtMs),
      lastEventAt: dateIfSet(attempt.lastEventAtMs),
      progress: attempt.progressJson ? read(attempt.progressJson) : undefined,
    },
    repeated,
    truncated,
  };
}
