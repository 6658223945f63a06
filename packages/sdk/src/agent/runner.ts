import { hasReason, inlineJsonOf, namesBlobs, type PayloadData, ReachError, toPayload } from "@agent-reach/protocol";
import type { Caller } from "../caller/caller.ts";
import { isRefusal } from "../caller/pending.ts";
import type { Connection } from "../connection/connection.ts";
import { runAsTask } from "../connection/current-task.ts";
import type { ContextEntry, HiddenEntry } from "../context/entry.ts";
import type { EntryReader } from "../context/reader.ts";
import type { Steps } from "../durable/steps.ts";
import type { TransferOptions } from "../payloads/blobs.ts";
import { type Cargo, writePayload } from "../payloads/cargo.ts";
import { fetchPayload, roles, showPayload } from "../payloads/receive.ts";
import { inSpan } from "../telemetry/current-span.ts";
import type { ReadJson } from "../values/json.ts";
import type { Attempt } from "./attempt.ts";
import type { Routine } from "./card.ts";
import { failureOf, resultOfThrown } from "./failure.ts";
import { applySchema } from "./schema.ts";
import { RunningTask } from "./task.ts";

/** Takes an attempt from its assignment to its result. */
export class Runner {
  readonly #connection: Connection;
  readonly #caller: Caller;
  readonly #steps: Steps;
  readonly #context: EntryReader;
  readonly #read: ReadJson;

  constructor(connection: Connection, caller: Caller, steps: Steps, context: EntryReader, read: ReadJson) {
    this.#connection = connection;
    this.#caller = caller;
    this.#steps = steps;
    this.#context = context;
    this.#read = read;
  }

  start(attempt: Attempt, routine: Routine): void {
    attempt.working = true;
    inSpan(attempt.assignment.traceContext, () => runAsTask(attempt, () => this.#run(attempt, routine)));
  }

  /** It never rejects. A plain task awaits nothing but its handler. */
  async #run(attempt: Attempt, routine: Routine): Promise<void> {
    const { handler, input: inputSchema, output: outputSchema } = routine;
    const payload = attempt.assignment.input;
    try {
      let input =
        payload && namesBlobs(payload)
          ? await this.#fetchInput(attempt, routine, payload)
          : this.#read(inlineJsonOf(payload));
      if (attempt.over) return;
      if (inputSchema) {
        const checked = await applySchema(inputSchema, input, "input");
        if (checked instanceof ReachError) return fail(attempt, checked);
        input = checked.value;
      }
      const context = attempt.contextId === "" ? undefined : await this.#fetchContext(attempt);
      if (attempt.over) return;

      attempt.started = true;
      let output = await handler(input, new RunningTask(attempt, this.#caller, this.#steps, context));
      if (outputSchema) {
        const checked = await applySchema(outputSchema, output, "output");
        if (checked instanceof ReachError) return fail(attempt, checked);
        output = checked.value;
      }
      const cargo = this.#succeedInline(attempt, output);
      if (cargo) await this.#ship(attempt, routine, cargo);
    } catch (thrown) {
      attempt.finish(resultOfThrown(thrown));
    } finally {
      attempt.working = false;
    }
  }

  async #fetchInput(attempt: Attempt, { unopened }: Routine, payload: PayloadData): Promise<unknown> {
    try {
      const fetched = await fetchPayload(this.#connection.blobs, roles.input, payload, whileItLasts(attempt));
      unopened.input?.(fetched);
      return showPayload(this.#read, roles.input, fetched);
    } catch (error) {
      return failIfRefused(attempt, error);
    }
  }

  async #fetchContext(attempt: Attempt): Promise<ContextEntry | HiddenEntry | undefined> {
    try {
      return await this.#context.link(attempt.contextId, whileItLasts(attempt));
    } catch (error) {
      if (!hasReason(error, "NOT_FOUND")) throw error;
      fail(attempt, error);
      return undefined;
    }
  }

  /** Gives an output that must be uploaded first; any other ends the attempt. */
  #succeedInline(attempt: Attempt, output: unknown): Cargo | undefined {
    try {
      const written = writePayload("the output", output, this.#connection.limits, "INVALID_OUTPUT");
      if (typeof written !== "string") return written;
      attempt.finish({ case: "output", value: toPayload(written) });
    } catch (error) {
      fail(attempt, error as ReachError);
    }
    return undefined;
  }

  async #ship(attempt: Attempt, { unopened }: Routine, cargo: Cargo): Promise<void> {
    if (attempt.over) return;
    attempt.handlerReturned();
    try {
      unopened.output?.(cargo.value);
      const { payload } = await cargo.ship(this.#connection.blobs, whileItLasts(attempt));
      attempt.finish({ case: "output", value: payload });
    } catch (error) {
      failIfRefused(attempt, error);
    }
  }
}

function whileItLasts({ signal }: Attempt): TransferOptions {
  return { signal, patienceMs: Number.POSITIVE_INFINITY };
}

/** A payload that is at fault would be so again. Any other error is left to count as the handler's, and be retried. */
function failIfRefused(attempt: Attempt, error: unknown): void {
  if (!isRefusal(error) || error.reason === "INTERNAL") throw error;
  fail(attempt, error);
}

function fail(attempt: Attempt, error: ReachError): void {
  attempt.finish({ case: "error", value: failureOf(error) });
}
