// Follows an outside task until it ends or asks: by a stream where there is one, and by polling where not.
import { createHash } from "node:crypto";
import { type Message, type Task as RemoteTask, Role, type StreamResponse, TaskState, TaskStatus } from "@a2a-js/sdk";
import { TaskNotFoundError } from "@a2a-js/sdk/errors";
import { backoffMs, messageOf, pause } from "@agent-reach/protocol";
import { PermanentError, RetryAfterError, type Task } from "@agent-reach/sdk";
import type { Artifacts } from "./artifacts.ts";
import { type Output, outputOf, wordsOf } from "./payloads.ts";
import type { Remote } from "./remote.ts";

export type Events = AsyncGenerator<StreamResponse, void>;

export interface Asking {
  question: string;
  /** Tells this status from a later one that asks again. */
  mark: string;
}

export interface Failure {
  message: string;
  code: string;
}

/** How a turn ended. It is recorded as a step, so its form must stay readable. */
export type Ending = { output: Output } | { asking: Asking } | { failure: Failure };

export interface Turn {
  remote: Remote;
  task: Task;
  taskId: string;
  contextId: string;
  artifacts: Artifacts;
  /** The question that this turn's message answers. */
  answered: Asking | undefined;
  onTrouble(message: string): void;
}

const firstPollMs = 100;
const slowestPollMs = 5000;
const pollTimeoutMs = 60_000;
/** For this long after an answer, the status that asked is taken to be an old one. */
const staleMs = 15_000;
const maxWords = 32_768;

const failures: Partial<Record<TaskState, [code: string, what: string]>> = {
  [TaskState.TASK_STATE_FAILED]: ["FAILED", "failed"],
  [TaskState.TASK_STATE_REJECTED]: ["REJECTED", "rejected the task"],
  [TaskState.TASK_STATE_CANCELED]: ["CANCELED", "canceled the task"],
  [TaskState.TASK_STATE_AUTH_REQUIRED]: ["AUTH_REQUIRED", "wants credentials that it was not attached with"],
};

export class Follower {
  readonly #turn: Turn;
  readonly #startedAt = performance.now();
  #lastProgress = "";
  /** Whether it has seen the task whole, and so the artifacts of earlier turns. */
  #whole: boolean;

  constructor(turn: Turn) {
    this.#turn = turn;
    this.#whole = !turn.answered;
  }

  /** `events` are those that its message brought, if that was sent in this run. It outwaits any outage of the agent. */
  async follow(events: Events | undefined): Promise<Ending> {
    const { remote, task, taskId: id, onTrouble } = this.#turn;
    const { signal } = task;
    let troubled = false;
    for (let looks = 1, stream = events; ; looks++) {
      const streamed = stream && (await this.#read(stream));
      if (streamed) return streamed;
      stream = undefined;
      let waitMs = backoffMs(looks, firstPollMs, slowestPollMs);
      try {
        const ending = this.#see(await this.#get());
        if (ending) return ending;
        troubled = false;
        if (remote.card.capabilities?.streaming) stream = remote.client.resubscribeTask({ id, tenant: "" }, { signal });
      } catch (error) {
        if (error instanceof TaskNotFoundError) {
          return { failure: { code: "NOT_FOUND", message: `the agent no longer has its task ${id}` } };
        }
        if (signal.aborted || error instanceof PermanentError) throw error;
        if (error instanceof RetryAfterError) waitMs = Math.max(waitMs, error.afterMs);
        if (!troubled) onTrouble(`task ${task.id} goes on waiting for the agent: ${messageOf(error)}`);
        troubled = true;
      }
      await pause(waitMs, signal);
      signal.throwIfAborted();
    }
  }

  async #get(): Promise<RemoteTask> {
    const { remote, task, taskId: id } = this.#turn;
    const signal = AbortSignal.any([task.signal, AbortSignal.timeout(pollTimeoutMs)]);
    return remote.client.getTask({ id, tenant: "", historyLength: 1 }, { signal });
  }

  /** Undefined if the stream ends or breaks first; the task itself then says how things stand. */
  async #read(events: Events): Promise<Ending | undefined> {
    const { artifacts } = this.#turn;
    try {
      for await (const { payload } of events) {
        let ending: Ending | undefined;
        if (payload?.$case === "task") ending = this.#see(payload.value);
        else if (payload?.$case === "message") ending = this.#reply(payload.value);
        else if (payload?.$case === "statusUpdate") ending = this.#judge(payload.value.status, false);
        else if (payload?.value.artifact) artifacts.add(payload.value.artifact, payload.value.append);
        if (ending) return "output" in ending && !this.#whole ? undefined : ending;
      }
    } catch (error) {
      if (error instanceof PermanentError) throw error;
    }
    return undefined;
  }

  #see({ status, artifacts, history }: RemoteTask): Ending | undefined {
    this.#whole = true;
    for (const artifact of artifacts) this.#turn.artifacts.add(artifact, false);
    return this.#judge(status, true, history.at(-1));
  }

  #reply({ parts }: Message): Ending {
    this.#whole = true;
    return { output: outputOf([...this.#turn.artifacts.parts, parts], this.#turn.contextId) };
  }

  #judge(status: TaskStatus | undefined, mayBeOld: boolean, last?: Message): Ending | undefined {
    if (!status) return undefined;
    const { remote, task, artifacts, contextId, answered } = this.#turn;
    const { state, message = last?.role === Role.ROLE_AGENT ? last : undefined } = status;
    if (state === TaskState.TASK_STATE_COMPLETED) {
      const produced = artifacts.parts;
      return { output: outputOf(produced.length > 0 ? produced : [message?.parts ?? []], contextId) };
    }
    const words = remote.withoutSecrets(wordsOf(status.message?.parts)).slice(0, maxWords);
    const [code, what] = failures[state] ?? [];
    if (code) return { failure: { code, message: `the agent ${what}${words && `: ${words}`}` } };
    if (state === TaskState.TASK_STATE_INPUT_REQUIRED) {
      const mark = createHash("sha256")
        .update(JSON.stringify(TaskStatus.toJSON(status)))
        .digest("base64url");
      const old = mayBeOld && mark === answered?.mark && performance.now() - this.#startedAt < staleMs;
      return old ? undefined : { asking: { question: words.trim() || "The agent needs more input.", mark } };
    }
    if (words && !(mayBeOld && words === this.#lastProgress)) task.progress(words);
    this.#lastProgress = words;
    return undefined;
  }
}
