import { fromFailure, hasReason, ReachError } from "@agent-reach/protocol";
import { OperatorService } from "@agent-reach/protocol/operator";
import { v7 } from "uuid";
import type { Caller } from "../caller/caller.ts";
import type { TaskHandle } from "../caller/handle.ts";
import type { Connection } from "../connection/connection.ts";
import { checkOptions, flag } from "../values/options.ts";
import type { DeadLetter, DeadLetters, ReplayOutcome, RetryOptions } from "./dead-letters.ts";
import { chunksOf, getLetter, listLetters, selectLetters } from "./find-letters.ts";

export function deadLetters(connection: Connection, caller: Caller): DeadLetters {
  /** Gives each replay its task or its error. If the mesh goes away, what was done until then is still known. */
  async function send(replays: ReplayOutcome[], { fromStart }: RetryOptions): Promise<void> {
    let outage: ReachError | undefined;
    for (const chunk of chunksOf(replays)) {
      const request = { replays: chunk.map(({ letter }) => ({ taskId: letter.id, newTaskId: v7(), fromStart })) };
      const response = outage
        ? undefined
        : await connection
            .unary(OperatorService.method.replayDeadLetters, request, { principal: connection.reader() })
            .catch((error) => {
              if (!(error instanceof ReachError)) throw error;
              outage = error;
            });
      for (const [place, replay] of chunk.entries()) {
        const { newTaskId, error } = response?.results[place] ?? {};
        replay.task = newTaskId ? caller.handle(newTaskId) : undefined;
        replay.error = error ? fromFailure(error) : outage;
      }
    }
  }

  async function replayAll(replays: ReplayOutcome[], options: RetryOptions): Promise<void> {
    // Times are in milliseconds, so a task may have come just before one that it depends on.
    for (let left = replays; left.length > 0; ) {
      await send(left, options);
      if (!left.some(({ task }) => task)) return;
      left = left.filter(({ error }) => hasReason(error, "DEPENDENCY_FAILED"));
    }
  }

  async function dropAll(letters: DeadLetter[]): Promise<DeadLetter[]> {
    const dropped = new Set<string>();
    for (const chunk of chunksOf(letters)) {
      const { taskIds } = await connection.unary(OperatorService.method.dropDeadLetters, {
        taskIds: chunk.map(({ id }) => id),
      });
      for (const id of taskIds) dropped.add(id);
    }
    return letters.filter(({ id }) => dropped.has(id));
  }

  async function replayOne(id: string, options: RetryOptions = {}): Promise<TaskHandle> {
    checkOptions("replay", options, { fromStart: flag });
    const replay: ReplayOutcome = { letter: await getLetter(connection, id) };
    await send([replay], options);
    if (!replay.task) throw replay.error;
    return replay.task;
  }

  return {
    list: (options = {}) => listLetters(connection, options),
    get: (id) => getLetter(connection, id),
    replay: replayOne as DeadLetters["replay"],
    async replayMany(selection, options = {}) {
      checkOptions("replayMany", options, { dryRun: flag, fromStart: flag });
      const replays = (await selectLetters(connection, "replayMany", selection)).map((letter) => ({ letter }));
      if (!options.dryRun) await replayAll(replays, options);
      return replays;
    },
    drop: async (id) => void (await dropAll([await getLetter(connection, id)])),
    async dropMany(selection, options = {}) {
      checkOptions("dropMany", options, { dryRun: flag });
      const letters = await selectLetters(connection, "dropMany", selection);
      return options.dryRun ? letters : dropAll(letters);
    },
  };
}
