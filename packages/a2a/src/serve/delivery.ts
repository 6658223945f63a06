// What a message does: it starts a task, or answers the question of the task that it names.
import { createHash, randomUUID } from "node:crypto";
import { type Message, Part, type SendMessageRequest, TaskState, type TaskStatus } from "@a2a-js/sdk";
import {
  PushNotificationNotSupportedError,
  RequestMalformedError,
  UnsupportedOperationError,
} from "@a2a-js/sdk/errors";
import { checkName, hasReason, quote, ReachError } from "@agent-reach/protocol";
import type { Question, TaskInfo } from "@agent-reach/sdk";
import { sortMembers } from "@agent-reach/sdk/verbatim";
import { answerOf, inputOf } from "./input.ts";
import { mayAnswer, openQuestion } from "./questions.ts";
import { contextIdOf, contextLabel, messageLabel, status, statusOf } from "./task-view.ts";
import type { Visit } from "./visit.ts";

/** The task that a message went to. */
export interface Delivered {
  info: TaskInfo;
  /** To be shown first. A task that the message has just set going is shown so, however quick it was. */
  status: TaskStatus;
  question: Question | undefined;
  fromAttempt: number;
}

export async function deliver(visit: Visit, { message, configuration }: SendMessageRequest): Promise<Delivered> {
  if (!message) throw new RequestMalformedError('the request has no "message"');
  if (configuration?.taskPushNotificationConfig) throw noPush();
  checkName("message.messageId", message.messageId);
  if (message.contextId) checkName("message.contextId", message.contextId);
  if (message.parts.length === 0) throw new RequestMalformedError("message.parts is empty; send at least one part");
  return message.taskId ? answer(visit, message) : start(visit, message);
}

export async function asItIs(visit: Visit, info: TaskInfo): Promise<Delivered> {
  const question = await openQuestion(visit, info);
  return { info, status: statusOf(info, question), question, fromAttempt: info.attempts.at(-1)?.number ?? 0 };
}

export function noPush(): Error {
  return new PushNotificationNotSupportedError(
    "the gateway sends no push notifications; subscribe to the task, or poll it",
  );
}

async function start(visit: Visit, message: Message): Promise<Delivered> {
  const { messageId, contextId, parts } = message;
  const input = inputOf(parts, (await visit.offering()).inputSchema);
  const { id, duplicate } = await visit.mesh
    .submit(visit.capability, input, {
      idempotencyKey: `a2a:${digestOf(messageId, contextId, parts)}`,
      labels: { [messageLabel]: messageId, [contextLabel]: contextId || randomUUID() },
    })
    .catch((error) => {
      // The key covers the parts, so they were read by another schema the first time.
      if (hasReason(error, "IDEMPOTENCY_CONFLICT") && error.taskId) return { id: error.taskId, duplicate: true };
      throw error;
    });
  const info = await visit.task(id);
  if (duplicate) return asItIs(visit, info);
  const waiting = info.attempts.length === 0 && !info.endedAt;
  const submitted = waiting ? statusOf(info) : status(TaskState.TASK_STATE_SUBMITTED, info.createdAt);
  return { info, status: submitted, question: undefined, fromAttempt: 0 };
}

async function answer(visit: Visit, { messageId, contextId, taskId, parts, metadata }: Message): Promise<Delivered> {
  const now = await asItIs(visit, await visit.task(taskId));
  const { info, question } = now;
  if (contextId && contextId !== contextIdOf(info)) {
    throw new RequestMalformedError(
      `task ${taskId} is in the context ${quote(contextIdOf(info))}, not ${quote(contextId)}`,
    );
  }
  const requestId = digestOf(messageId, taskId, parts);
  let value: unknown;
  try {
    if (!question) throw asksNothing(info);
    if ((metadata?.questionId ?? question.id) !== question.id) {
      throw new UnsupportedOperationError(`task ${taskId} now asks another question; get the task to see it`);
    }
    value = answerOf(parts, question.schema);
  } catch (error) {
    if (await hasAnswered(visit, taskId, requestId)) return now;
    throw error;
  }
  const { at } = await visit.mesh.answerOnce(question.id, value, requestId).catch((error) => {
    throw hasReason(error, "VERSION_CONFLICT") ? new UnsupportedOperationError(error.message) : error;
  });
  // A repeat of an earlier answer has left this question open.
  const after = await asItIs(visit, info);
  return after.question?.id === question.id
    ? after
    : { ...now, status: status(TaskState.TASK_STATE_WORKING, at), question: undefined };
}

/** A request that has answered one question of a trace gets its receipt again, whichever task of it is named. */
async function hasAnswered(visit: Visit, taskId: string, requestId: string): Promise<boolean> {
  if (!(await mayAnswer(visit))) return false;
  try {
    // No approval takes null, so this cannot decide on a task that is held.
    await visit.mesh.answerOnce(taskId, null, requestId);
    return true;
  } catch (error) {
    if (error instanceof ReachError && !error.retryable) return false;
    throw error;
  }
}

function asksNothing({ id, state, endedAt }: TaskInfo): Error {
  return new UnsupportedOperationError(
    endedAt
      ? `task ${id} has ended as ${state}, and takes no more messages; leave out "taskId" to start another`
      : `task ${id} has no open question that you may answer; wait until it is input-required`,
  );
}

/**
 * With the parts, since clients that number their messages would otherwise get each other's results. A data part is a
 * protobuf map, which a client that has restarted writes in another order, and a part's metadata reaches no handler.
 */
function digestOf(messageId: string, place: string, parts: readonly Part[]): string {
  const hash = createHash("sha256").update(JSON.stringify([messageId, place]));
  for (const part of parts) hash.update(JSON.stringify(Part.toJSON({ ...part, metadata: undefined }), sortMembers));
  return hash.digest("base64url");
}
