import {
  type Budget,
  backoffMs,
  budgetMessage,
  cutText,
  fromFailure,
  maxErrorBytes,
  pause,
  type ReachError,
  splitBatch,
} from "@agent-reach/protocol";
import type * as wire from "@agent-reach/protocol/batch";
import { BatchService } from "@agent-reach/protocol/batch";
import { v7 } from "uuid";
import type { WaitOptions } from "../caller/handle.ts";
import { finalStates } from "../caller/states.ts";
import { errorOf, taskStateNames } from "../caller/task-info.ts";
import type { Connection } from "../connection/connection.ts";
import { currentTask } from "../connection/current-task.ts";
import { pages } from "../connection/pages.ts";
import { receive, roles } from "../payloads/receive.ts";
import { budget, toBudgetStatus } from "../values/budget.ts";
import type { ReadJson } from "../values/json.ts";
import { abortSignal, checkOptions, flag, integer, listOf, name, oneOf, oneOrMore, text } from "../values/options.ts";
import { dateIfSet, dateOf } from "../values/time.ts";
import type {
  Batch,
  Batches,
  BatchResult,
  BatchResultsOptions,
  BatchRetryOptions,
  BatchRetryOutcome,
  BatchStatus,
} from "./batch.ts";

const finalState = oneOf(finalStates);
const maxKeysInRequest = 1_000;
const [firstPollMs, maxPollMs] = [20, 1_000];
/** Work of many pages should not be lost to a short outage. */
const patienceMs = 60_000;

export function batches(connection: Connection, read: ReadJson): Batches {
  return {
    batch: ((batchName) => new NamedBatch(connection, read, batchName)) as Batches["batch"],
    async batches(options = {}) {
      checkOptions("batches", options, { limit: integer(1, 1_000), page: text });
      const page = await connection.unary(BatchService.method.listBatches, {
        limit: options.limit,
        pageToken: options.page,
      });
      return { batches: page.batches.map(toStatus), next: page.nextPageToken || undefined };
    },
  };
}

class NamedBatch implements Batch {
  readonly name: string;
  readonly #connection: Connection;
  readonly #read: ReadJson;

  constructor(connection: Connection, read: ReadJson, batchName: string) {
    name("the batch's name", batchName);
    this.name = batchName;
    this.#connection = connection;
    this.#read = read;
  }

  async status(): Promise<BatchStatus> {
    return toStatus(
      (await this.#connection.unary(BatchService.method.getBatch, { name: this.name })).batch as wire.Batch,
    );
  }

  async wait(options: WaitOptions = {}): Promise<BatchStatus> {
    checkOptions("wait", options, { signal: abortSignal });
    const { signal } = options;
    const patient = { signal, patienceMs: Number.POSITIVE_INFINITY };
    let interruption: ReachError | undefined;
    // A handler that kept its slot could leave none for the batch's tasks.
    const resume = currentTask(this.#connection.namespace)?.suspend((reason) => (interruption = reason), undefined);
    try {
      for (let polls = 1; !interruption; polls++) {
        const status = toStatus(
          (await this.#connection.unary(BatchService.method.getBatch, { name: this.name }, patient))
            .batch as wire.Batch,
        );
        if (status.unfinished === 0) return status;
        await pause(backoffMs(polls, firstPollMs, maxPollMs), signal);
      }
      throw interruption;
    } finally {
      resume?.();
    }
  }

  async *results(options: BatchResultsOptions = {}): AsyncGenerator<BatchResult, void> {
    checkOptions("results", options, { state: oneOrMore(finalState) });
    const request = { name: this.name, states: taskStateNames.numbersOf(options.state) };
    const ask = (pageToken: string) =>
      this.#connection.unary(BatchService.method.listBatchResults, { ...request, pageToken }, patienceFor(pageToken));
    for await (const { results } of pages(ask)) {
      for (const { key, taskId, state, output, error, fallbackFrom } of results) {
        const result: BatchResult = { key, taskId, state: taskStateNames.nameOf(state) };
        if (output) result.output = await receive(this.#connection, this.#read, roles.output, output, { patienceMs });
        if (error) result.error = errorOf({ taskId, error });
        if (fallbackFrom) result.fallbackFrom = fallbackFrom;
        yield result;
      }
    }
  }

  async cancel(reason = ""): Promise<number> {
    text("the reason", reason);
    const request = { name: this.name, reason: cutText(reason, maxErrorBytes) };
    const ask = (pageToken: string) =>
      this.#connection.unary(BatchService.method.cancelBatch, { ...request, pageToken }, patienceFor(pageToken));
    let count = 0;
    for await (const { canceled } of pages(ask)) count += canceled;
    return count;
  }

  async retryFailed(options: BatchRetryOptions = {}): Promise<BatchRetryOutcome> {
    checkOptions("retryFailed", options, { canceled: flag, keys: listOf(name), signal: abortSignal });
    const { canceled, signal } = options;
    const request = { name: this.name, requestId: v7(), canceled };
    const outcome: BatchRetryOutcome = { retried: 0, refused: 0 };
    let pauses = 0;
    const principal = this.#connection.reader();
    for (const keys of options.keys ? splitBatch(options.keys, () => 1, maxKeysInRequest) : [[]]) {
      const ask = (pageToken: string) =>
        this.#connection.unary(
          BatchService.method.retryBatch,
          { ...request, keys, pageToken },
          { principal, signal, ...patienceFor(pageToken) },
        );
      for await (const { retried, refused, refusal, queueFull } of pages(ask)) {
        outcome.retried += retried;
        outcome.refused += refused;
        if (refusal) outcome.error ??= fromFailure(refusal);
        if (retried > 0) pauses = 0;
        if (!queueFull) continue;
        const endErrand = currentTask(this.#connection.namespace)?.beginErrand();
        await pause(backoffMs(++pauses, firstPollMs, maxPollMs), signal).finally(endErrand);
      }
    }
    return outcome;
  }

  async setBudget(limits: Budget): Promise<BatchStatus> {
    budget("the budget", limits);
    const request = { name: this.name, budget: budgetMessage(limits) };
    return toStatus((await this.#connection.unary(BatchService.method.setBatchBudget, request)).batch as wire.Batch);
  }

  async forget(): Promise<boolean> {
    const ask = (pageToken: string) =>
      this.#connection.unary(BatchService.method.forgetBatch, { name: this.name, pageToken }, patienceFor(pageToken));
    let existed = false;
    for await (const { found } of pages(ask)) existed ||= found;
    return existed;
  }
}

function patienceFor(pageToken: string): { patienceMs?: number } {
  return pageToken === "" ? {} : { patienceMs };
}

function toStatus(batch: wire.Batch): BatchStatus {
  return {
    name: batch.name,
    total: Number(batch.total),
    unfinished: Number(batch.unfinished),
    succeeded: Number(batch.succeeded),
    failed: Number(batch.failed),
    timedOut: Number(batch.timedOut),
    canceled: Number(batch.canceled),
    createdAt: dateOf(batch.createdAtMs),
    endedAt: dateIfSet(batch.endedAtMs),
    expiresAt: dateIfSet(batch.expiresAtMs),
    budget: batch.budget && toBudgetStatus(batch.budget),
  };
}
