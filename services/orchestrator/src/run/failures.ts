import { cutErrorText, type FailureData, fromFailure, quote, ReachError, toFailure } from "@agent-reach/protocol";
import { PermanentError } from "@agent-reach/sdk";
import type { Failed, Run, Site } from "./frame.ts";
import type { Halt } from "./journal.ts";
import { keys, type Mark } from "./keys.ts";

/** An error's details must stay within 8 KiB. */
const maxListed = 10;
const maxQuotedCharacters = 200;

/** Throws again whatever is no fault of the step's. The attempt then ends, and the next one goes on from here. */
export function failureFrom({ task }: Run, thrown: unknown): Failed {
  task.signal.throwIfAborted();
  if (!(thrown instanceof ReachError) || thrown.reason === "UNAVAILABLE") throw thrown;
  return { state: "failed", error: toFailure(thrown) };
}

/** A failure that the workflow itself declares. */
export function refusal(code: string, message: string): Failed {
  return { state: "failed", error: { reason: "REJECTED", code, message: cutErrorText(message), retryable: false } };
}

/** Leaves a child whose key tells `reach trace` the state of a step that has no task of its own. */
export async function mark({ run, key }: Site, state: Mark, error?: FailureData): Promise<void> {
  await run.task.step(keys.mark(key, state), () => error && { reason: error.reason, message: error.message });
}

/** Halts the region, unless another failure has. `site` is where it failed, and `key` the step or item. */
export async function halt(site: Site, key: string, { error, shown }: Failed): Promise<void> {
  if (site.region.halted) return;
  await site.region.fail({ key, error });
  if (!shown) await mark(site, "failed", error);
}

/** It is permanent, since another attempt would only replay the same failure. */
export function runError(workflow: string, { key, error }: Halt, { journal }: Run): PermanentError {
  const step = key === keys.output ? undefined : key;
  const undoFailures = [...journal.undoFailures].sort(([a], [b]) => (a < b ? -1 : 1));
  const listed = undoFailures.slice(0, maxListed);
  const left = listed.map(([key, { message }]) => `${quote(key)} (${message.slice(0, maxQuotedCharacters)})`);
  if (undoFailures.length > maxListed) left.push(`${undoFailures.length - maxListed} more`);
  const where = step === undefined ? "after its last step" : `at step ${quote(step)}`;
  const undone = left.length > 0 ? `, and could not compensate ${left.join(", ")}` : "";
  return new PermanentError(`workflow ${quote(workflow)} failed ${where}${undone}: ${error.message}`, {
    code: step === undefined ? "CHECK_FAILED" : "STEP_FAILED",
    details: { step, uncompensated: listed.map(([key, { reason, taskId }]) => ({ step: key, reason, taskId })) },
    cause: fromFailure(error),
  });
}
