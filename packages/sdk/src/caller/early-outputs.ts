import { ChurnMap } from "@agent-reach/protocol";
import type { Outcome } from "@agent-reach/protocol/task";
import type { Handle } from "./handle.ts";

/** Nobody may ever ask for them. One that is left out is fetched when it is wanted, like any other. */
const maxLength = 64 * 1024 * 1024;

/**
 * While a long `submitMany` is still sending, its router sends it the outputs of the tasks that have succeeded, which
 * it would otherwise have to keep. They go to the handles, and so last no longer than those.
 */
export class EarlyOutputs {
  /** Marks the submissions of this one. */
  readonly series: number;
  readonly #handles = new ChurnMap<string, Handle>();
  #length = 0;

  constructor(series: number) {
    this.series = series;
  }

  expect(handle: Handle): void {
    this.#handles.set(handle.id, handle);
  }

  receive({ taskId, output }: Outcome): void {
    const handle = this.#handles.get(taskId);
    if (!handle || output?.body.case !== "json" || output.attachments.length > 0) return;
    this.#handles.delete(taskId);
    this.#length += output.body.value.length;
    if (this.#length <= maxLength) handle.keep(output.body.value);
  }
}
