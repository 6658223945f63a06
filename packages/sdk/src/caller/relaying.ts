import type { Connection } from "../connection/connection.ts";
import { sendAnswer } from "../questions/calls.ts";
import type { AnswerReceipt } from "../questions/questions.ts";
import type { Caller } from "./caller.ts";
import type { TaskEvent } from "./events.ts";

/** For a program that acts for a client who may leave, and come back with the same request. */
export interface Relaying {
  /** A task's events. Meanwhile it fails for want of an agent as a call does, but aborting only stops the watch. */
  watchAsCall(id: string, signal: AbortSignal): AsyncGenerator<TaskEvent, void>;
  /**
   * An answer that, under the same `requestId`, closes no second question of the same trace. With `askedAt`, it closes
   * only the question that was asked then.
   */
  answerOnce(id: string, value: unknown, requestId: string, askedAt?: Date): Promise<AnswerReceipt>;
}

export function relaying(connection: Connection, caller: Caller): Relaying {
  return {
    watchAsCall: (id, signal) => caller.watchAsCall(id, signal),
    answerOnce: (id, value, requestId, askedAt) => sendAnswer(connection, id, value, requestId, askedAt),
  };
}
