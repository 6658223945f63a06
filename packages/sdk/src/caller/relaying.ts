import type { Connection } from "../connection/connection.ts";
import { sendAnswer } from "../questions/calls.ts";
import type { AnswerReceipt } from "../questions/questions.ts";
import { JsonText } from "../values/json.ts";
import { followTask, type TaskEvent } from "./events.ts";

/** For a program that acts for a client who may leave, and come back with the same request. */
export interface Relaying {
  /** A task's events. Meanwhile it fails for want of an agent as a call does, but aborting only stops the watch. */
  watchAsCall(id: string, signal: AbortSignal): AsyncGenerator<TaskEvent, void>;
  /** An answer that, under the same `requestId`, closes no second question of the same trace. */
  answerOnce(id: string, value: unknown, requestId: string): Promise<AnswerReceipt>;
}

export function relaying(connection: Connection): Relaying {
  const read = (json: string): JsonText => new JsonText(json);
  return {
    watchAsCall: (id, signal) =>
      followTask(connection, read, { id, after: 0, needsAgent: true, signal, waiter: undefined }),
    answerOnce: (id, value, requestId) => sendAnswer(connection, id, value, requestId),
  };
}
