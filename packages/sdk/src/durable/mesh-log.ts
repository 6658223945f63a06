import {
  fromFailure,
  hasReason,
  maxRecalledSteps,
  type Principal,
  pause,
  quote,
  type ReachError,
} from "@agent-reach/protocol";
import { type RecalledStep, StepService } from "@agent-reach/protocol/step";
import type { Caller } from "../caller/caller.ts";
import type { Connection } from "../connection/connection.ts";
import { type CurrentTask, runAsTask } from "../connection/current-task.ts";
import { Lanes } from "../connection/lanes.ts";
import { type PayloadLimits, writePayload } from "../payloads/cargo.ts";
import { type Role, receive, showPayload } from "../payloads/receive.ts";
import { JsonText, type ReadJson } from "../values/json.ts";
import type { RecordedStep, StepLog } from "./steps.ts";

/** A result that cannot travel is the handler's own mistake, which a retry would pay to make again. */
export function resultRole(key: string): Role {
  return { what: `the result of the step ${quote(key)}`, malformed: "INVALID_ARGUMENT" };
}

function writeResult(key: string, result: unknown, limits: PayloadLimits): JsonText {
  const { what, malformed } = resultRole(key);
  const written = writePayload(what, result, limits, malformed);
  return typeof written === "string" ? new JsonText(written) : written.value;
}

/** Keeps steps as children of their task. It outwaits any outage, since to give up would lose paid work. */
export class MeshLog implements StepLog {
  readonly #connection: Connection;
  readonly #caller: Caller;
  readonly #read: ReadJson;
  readonly #recalls: Lanes<string, RecalledStep>;

  constructor(connection: Connection, caller: Caller, read: ReadJson) {
    this.#connection = connection;
    this.#caller = caller;
    this.#read = read;
    this.#recalls = new Lanes({
      what: "keys of steps",
      maxItems: () => maxRecalledSteps,
      send: (principal, keys) => this.#ask(principal, keys),
    });
  }

  async recall(task: CurrentTask, key: string): Promise<RecordedStep | undefined> {
    const connection = this.#connection;
    // A call that is made as a task is tried for as long as the attempt lasts.
    const { result, entries } = await runAsTask(task, () =>
      this.#recalls.add(connection.author({}), key, 3 * key.length),
    );
    if (!result) return undefined;
    const options = { signal: task.signal, patienceMs: Number.POSITIVE_INFINITY };
    return { result: await receive(connection, this.#read, resultRole(key), result, options), entries };
  }

  async record(task: CurrentTask, key: string, { result, entries }: RecordedStep): Promise<unknown> {
    const written = writeResult(key, result, this.#connection.limits);
    for (let failures = 1; ; failures++) {
      try {
        await this.#caller.submitStep(key, written, entries, task);
        return showPayload(this.#read, resultRole(key), written);
      } catch (error) {
        if (!hasReason(error, "UNAVAILABLE")) throw error;
        await pause(this.#connection.retryDelayMs(failures), task.signal);
      }
    }
  }

  async #ask(principal: Principal, keys: string[]): Promise<(RecalledStep | ReachError)[]> {
    const answers: (RecalledStep | ReachError)[] = [];
    while (answers.length < keys.length) {
      const request = { keys: keys.slice(answers.length) };
      const { steps } = await this.#connection.unary(StepService.method.recallSteps, request, { principal });
      answers.push(...steps.map((step) => (step.error ? fromFailure(step.error) : step)));
    }
    return answers;
  }
}
