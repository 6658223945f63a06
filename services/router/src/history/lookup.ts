import { checkId, hasReason, ReachError } from "@agent-reach/protocol";
import { type ArchivedTask, HistoryService } from "@agent-reach/protocol/history";
import { type Ask, BatchedReads } from "../ledger/batched-reads.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Scope } from "../scope.ts";
import type { Task } from "../task/record.ts";
import { parseRecord } from "../task/record-text.ts";

export interface Found {
  task: Task;
  output: string | undefined;
}

/** Finds a task in the store or else in history, so that reading one works the same before and after it moves. */
export class Lookup {
  readonly #scope: Scope;
  readonly #reader: Reader;
  readonly #history = new BatchedReads<string, ArchivedTask | undefined>((asks) => this.#readHistory(asks));

  constructor(scope: Scope, reader: Reader) {
    this.#scope = scope;
    this.#reader = reader;
  }

  /** Throws `NOT_FOUND` only when the hub has said so too. */
  async find(id: string, wanted: { input?: boolean; output?: boolean } = {}): Promise<Found> {
    checkId("the task id", id);
    const task = await this.#reader.task(id);
    if (task) {
      const { record } = task;
      const wantsOutput = wanted.output && record.outputLength !== undefined;
      const [input, output] = await Promise.all([
        wanted.input ? this.#reader.input(record) : undefined,
        wantsOutput ? this.#reader.output(record) : undefined,
      ]);
      const movedMeanwhile = (wanted.input && input === undefined) || (wantsOutput && output === undefined);
      if (!movedMeanwhile) return { task: { ...task, input }, output };
    }
    const archived = await this.#history.read(id);
    if (!archived) {
      const message = `there is no task ${id} in the namespace ${JSON.stringify(this.#scope.namespace)}, or it has expired from history`;
      throw new ReachError("NOT_FOUND", `${message}; see "reach tasks"`, { taskId: id });
    }
    return {
      task: { record: parseRecord(id, archived.record), version: 0, input: archived.inputJson },
      output: archived.outputJson || undefined,
    };
  }

  async #readHistory(asks: Ask<string, ArchivedTask | undefined>[]): Promise<void> {
    const { hub, callOptions } = this.#scope;
    const waiting = new Map<string, typeof asks>();
    for (const ask of asks) waiting.get(ask.key)?.push(ask) ?? waiting.set(ask.key, [ask]);
    try {
      for await (const { tasks } of hub.stream(
        HistoryService.method.readTasks,
        { ids: [...waiting.keys()] },
        callOptions,
      )) {
        for (const task of tasks) for (const { resolve } of waiting.get(task.id) ?? []) resolve(task);
      }
    } catch (error) {
      if (!hasReason(error, "UNAVAILABLE")) throw error;
      throw new ReachError(
        "UNAVAILABLE",
        `the task may be in history, which cannot be read just now: ${error.message}`,
      );
    }
    for (const { resolve } of asks) resolve(undefined);
  }
}
