// What a message does: it starts a task, or answers the question of the task that it names.
import { type Message, type SendMessageRequest, TaskState, type TaskStatus } from "@a2a-js/sdk";
import {
  PushNotificationNotSupportedError,
  RequestMalformedError,
  UnsupportedOperationError,
} from "@a2a-js/sdk/errors";
import { checkName, hasReason, quote, ReachError } from "@agent-reach/protocol";
import type { Question, TaskInfo } from "@agent-reach/sdk";
import { digestOf } from "../digest.ts";
import { answerOf } from "./input.ts";
import { mayAnswer, openQuestion } from "./questions.ts";
import { taskFor } from "./repeats.ts";
import { contextIdOf, status, statusOf } from "./task-view.ts";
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
  const { info, duplicate } = await taskFor(visit, message);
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

/** A request that has answered one question of a chain gets its receipt again, whichever task of it is named. */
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
