import { hasReason, jsonOf, ReachError, toPayload } from "@agent-reach/protocol";
import type { Caller } from "../caller/caller.ts";
import type { Connection } from "../connection/connection.ts";
import { runAsTask } from "../connection/current-task.ts";
import type { ContextEntry, HiddenEntry } from "../context/entry.ts";
import type { EntryReader } from "../context/reader.ts";
import { type ReadJson, writeJson } from "../values/json.ts";
import type { Attempt } from "./attempt.ts";
import type { Routine } from "./card.ts";
import { failureOf, resultOfThrown } from "./failure.ts";
import { applySchema } from "./schema.ts";
import { RunningTask } from "./task.ts";

/** Takes an attempt from its assignment to its result. */
export class Runner {
  readonly #connection: Connection;
  readonly #caller: Caller;
  readonly #context: EntryReader;
  readonly #read: ReadJson;

  constructor(connection: Connection, caller: Caller, context: EntryReader, read: ReadJson) {
    this.#connection = connection;
    this.#caller = caller;
    this.#context = context;
    this.#read = read;
  }

  start(attempt: Attempt, routine: Routine): void {
    attempt.working = true;
    runAsTask(attempt, () => this.#run(attempt, routine));
  }

  /** It never rejects. A plain task awaits nothing but its handler. */
  async #run(attempt: Attempt, { handler, input: inputSchema, output: outputSchema }: Routine): Promise<void> {
    try {
      let input = this.#read(jsonOf(attempt.assignment.input));
      if (inputSchema) {
        const checked = await applySchema(inputSchema, input, "input");
        if (checked instanceof ReachError) return fail(attempt, checked);
        input = checked.value;
      }
      const context = attempt.contextId === "" ? undefined : await this.#fetchContext(attempt);
      if (attempt.over) return;

      attempt.started = true;
      let output = await handler(input, new RunningTask(attempt, this.#caller, context));
      if (outputSchema) {
        const checked = await applySchema(outputSchema, output, "output");
        if (checked instanceof ReachError) return fail(attempt, checked);
        output = checked.value;
      }
      this.#succeed(attempt, output);
    } catch (thrown) {
      attempt.finish(resultOfThrown(thrown));
    } finally {
      attempt.working = false;
    }
  }

  async #fetchContext(attempt: Attempt): Promise<ContextEntry | HiddenEntry | undefined> {
    const options = { signal: attempt.signal, patienceMs: Number.POSITIVE_INFINITY };
    try {
      return await this.#context.link(attempt.contextId, options);
    } catch (error) {
      if (!hasReason(error, "NOT_FOUND")) throw error;
      fail(attempt, error);
      return undefined;
    }
  }

  #succeed(attempt: Attempt, output: unknown): void {
    try {
      const json = writeJson("the output", output, this.#connection.limits.maxInlinePayloadBytes, "INVALID_OUTPUT");
      attempt.finish({ case: "output", value: toPayload(json) });
    } catch (error) {
      fail(attempt, error as ReachError);
    }
  }
}

function fail(attempt: Attempt, error: ReachError): void {
  attempt.finish({ case: "error", value: failureOf(error) });
}
