// A mesh task as A2A shows it. All of it follows from the task, so every replica shows the same.
import { Message, type Part, Role, type Task, TaskState, type TaskStatus } from "@a2a-js/sdk";
import type { Question, ReachError, TaskInfo } from "@agent-reach/sdk";
import { textPart } from "../parts.ts";
import type { Result } from "./output.ts";

export const messageLabel = "a2a.messageId";
export const contextLabel = "a2a.contextId";

/** A task that did not come through A2A has its trace for a context. */
export function contextIdOf({ labels, traceId }: TaskInfo): string {
  return labels[contextLabel] ?? traceId;
}

export function agentMessage(info: TaskInfo, messageId: string, parts: Part[], metadata?: object): Message {
  const about = { messageId, taskId: info.id, contextId: contextIdOf(info), metadata };
  return { ...Message.fromJSON(about), role: Role.ROLE_AGENT, parts };
}

export function taskOf(info: TaskInfo, status: TaskStatus, result?: Result): Task {
  return {
    id: info.id,
    contextId: contextIdOf(info),
    status: result?.reply ? { ...status, message: agentMessage(info, `${info.id}-reply`, result.reply) } : status,
    artifacts: result?.artifacts ?? [],
    history: [],
    metadata: { traceId: info.traceId },
  };
}

export function status(state: TaskState, at?: Date, message?: Message): TaskStatus {
  return { state, timestamp: at?.toISOString(), message };
}

export function statusOf(info: TaskInfo, question?: Question): TaskStatus {
  const { id, state, error, waitingFor, attempts, createdAt, endedAt } = info;
  if (state === "succeeded") return status(TaskState.TASK_STATE_COMPLETED, endedAt);
  if (error) {
    const message = agentMessage(info, `${id}-error`, [textPart(error.message)], factsOf(error));
    if (state === "canceled") return status(TaskState.TASK_STATE_CANCELED, endedAt, message);
    const refused = error.reason === "REJECTED";
    return status(refused ? TaskState.TASK_STATE_REJECTED : TaskState.TASK_STATE_FAILED, endedAt, message);
  }
  if (question) {
    const { text, schema, deadline, askedAt } = question;
    const metadata = schema || deadline ? { schema, deadline: deadline?.toISOString() } : undefined;
    const message = agentMessage(info, question.id, [textPart(text)], metadata);
    return status(TaskState.TASK_STATE_INPUT_REQUIRED, askedAt, message);
  }
  const why =
    waitingFor && waitingFor.reason !== "handler"
      ? agentMessage(info, `${id}-${waitingFor.reason}`, [textPart(waitingFor.message)], {
          waitingFor: waitingFor.reason,
        })
      : undefined;
  const startedAt = attempts.at(-1)?.startedAt;
  return status(startedAt ? TaskState.TASK_STATE_WORKING : TaskState.TASK_STATE_SUBMITTED, startedAt ?? createdAt, why);
}

/** A handler's stack stays in the mesh. */
function factsOf({ reason, retryable, code, details, cause }: ReachError): object {
  const inner = cause as ReachError | undefined;
  return { reason, retryable, code, details, cause: inner?.reason && { message: inner.message, ...factsOf(inner) } };
}
