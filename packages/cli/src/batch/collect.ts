import { fromFailure, type ReachError } from "@agent-reach/protocol";
import type { FinalState, Mesh } from "@agent-reach/sdk";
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

/** How many outcomes are awaited at once, and so how many outputs may be in memory. */
const window = 250;

/** A handler's own error cannot have these reasons. */
const statesByReason: Partial<Record<string, FinalState>> = { TIMED_OUT: "timed_out", CANCELED: "canceled" };

/** Yields each line's result, in order, as soon as it and those before it have ended. */
export async function* collect(mesh: Mesh, receipts: Spool<Receipt>, progress: Progress): AsyncGenerator<LineResult> {
  for await (const chunk of receipts.read()) {
    const ask = (receipt: Receipt): Promise<LineResult> => resultOf(mesh, receipt);
    const asked = chunk.slice(0, window).map(ask);
    for (const [index, receipt] of chunk.entries()) {
      progress.awaited = receipt;
      const result = await (asked.shift() as Promise<LineResult>);
      const next = chunk[index + window];
      if (next) asked.push(ask(next));
      yield result;
    }
  }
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
