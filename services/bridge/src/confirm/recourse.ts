// What is done about a request that was accepted and never confirmed.
import type { ConfirmSpec, Recourse } from "@agent-reach/config/confirm";
import { fromJson, holds, render } from "@agent-reach/config/expressions";
import { messageOf, quote } from "@agent-reach/protocol";
import { PermanentError, type Task } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { jsonTextOf, valueIn } from "../middleware/payloads.ts";
import type { Journal, Miss } from "./journal.ts";

export class Unconfirmed extends PermanentError {
  readonly miss: Miss;

  constructor(miss: Miss, { timeout }: ConfirmSpec, idempotent: boolean, problem: string | undefined) {
    const isRefusal = miss.type === "refused";
    const silence = problem
      ? `, and its status could not be read: ${problem}`
      : `, and did not confirm it within ${timeout} ms`;
    super(`the target accepted the request${isRefusal ? ", and then reported a failure" : silence}`, {
      code: isRefusal ? "CONFIRM_REFUSED" : idempotent ? "CONFIRM_TIMEOUT" : "OUTCOME_UNKNOWN",
      details: isRefusal ? new JsonText(`{"body":${miss.body}}`) : undefined,
    });
    this.miss = miss;
  }
}

/** Compensates, then falls back. It gives the fallback's output, and otherwise throws. */
export async function seekRecourse(
  unconfirmed: Unconfirmed,
  { compensate, fallback }: ConfirmSpec,
  journal: Journal,
  input: JsonText,
  task: Task,
): Promise<JsonText> {
  const { miss, details } = unconfirmed;
  const { headers = {}, body = "null" } = journal.acceptance ?? {};
  // From the journal alone, so that an attempt which comes this way again asks its children the same.
  const scope = {
    input: valueIn(input),
    accepted: { headers, body: fromJson(body) },
    failure: { reason: miss.type, body: fromJson(miss.body) },
  };

  /** Undefined if it is not called. */
  async function call(
    name: string,
    recourse: Recourse | undefined,
    code: string | undefined,
  ): Promise<JsonText | undefined> {
    try {
      if (!recourse || (recourse.if !== undefined && !holds(recourse.if, scope))) return undefined;
      const own = recourse.input === undefined ? input : jsonTextOf(render(recourse.input, scope), "the input");
      const child = await task.submit(recourse.call, own, { key: journal.key(name) });
      return (await child.result()) as JsonText;
    } catch (cause) {
      if (task.signal.aborted) throw cause;
      const message = `${unconfirmed.message}; then its ${name}, ${quote(recourse?.call ?? "")}, failed: ${messageOf(cause)}`;
      throw new PermanentError(message, { code, details, cause });
    }
  }

  const undone = await call("compensation", compensate, "COMPENSATION_FAILED");
  // Once it has been undone, its outcome is known.
  const code = undone && miss.type === "timeout" ? "CONFIRM_TIMEOUT" : unconfirmed.code;
  const output = await call("fallback", fallback, code);
  if (output) return output;
  if (!undone) throw unconfirmed;
  throw new PermanentError(`${unconfirmed.message}; ${quote(compensate?.call ?? "")} has undone it`, { code, details });
}
