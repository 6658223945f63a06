import { fromFailure, type ReachError } from "@agent-reach/protocol";
import type { FinalState, Mesh } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import type { Receipt } from "./feeder.ts";
import type { Progress } from "./progress.ts";
import type { Spool } from "./spool.ts";

/** One line of the results. One that the mesh refused has no `id`. */
export interface LineResult {
  line: number;
  id?: string;
  state: FinalState | "refused";
  output?: unknown;
  error?: ReachError;
}

/**
 * How many outcomes are awaited at once. A wide window spares round trips to history, which may be busy, and a narrow
 * one spares memory, so it follows the largest output so far.
 */
const [firstWindow, maxWindow] = [8, 1000];
const windowLength = 32 * 1024 * 1024;

/** A handler's own error cannot have these reasons. */
const statesByReason: Partial<Record<string, FinalState>> = { TIMED_OUT: "timed_out", CANCELED: "canceled" };

/** Yields each line's result, in order, as soon as it and those before it have ended. */
export async function* collect(mesh: Mesh, receipts: Spool<Receipt>, progress: Progress): AsyncGenerator<LineResult> {
  let window = firstWindow;
  let largest = 1;
  for await (const chunk of receipts.read()) {
    const asked: Promise<LineResult>[] = [];
    for (const [index, receipt] of chunk.entries()) {
      for (const next of chunk.slice(index + asked.length, index + window)) asked.push(resultOf(mesh, next));
      progress.awaited = receipt;
      const result = await (asked.shift() as Promise<LineResult>);
      if (result.output instanceof JsonText) largest = Math.max(largest, lengthOf(result.output));
      window = Math.max(1, Math.min(window + 1, maxWindow, Math.floor(windowLength / largest)));
      yield result;
    }
  }
}

function lengthOf({ text, attachments }: JsonText): number {
  return attachments.reduce((sum, { value }) => sum + (value instanceof Blob ? value.size : value.length), text.length);
}

function resultOf(mesh: Mesh, receipt: Receipt): Promise<LineResult> {
  if ("refusal" in receipt) {
    return Promise.resolve({ line: receipt.line, state: "refused", error: fromFailure(receipt.refusal) });
  }
  return mesh
    .task(receipt.id)
    .result()
    .then(
      (output) => ({ ...receipt, state: "succeeded", output }),
      (error: ReachError) => ({ ...receipt, state: statesByReason[error.reason] ?? "failed", error }),
    );
}
