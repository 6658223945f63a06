import { messageOf, ReachError } from "@agent-reach/protocol";
import { CommanderError } from "commander";
import { printable, printableJson, printableLines } from "./printable.ts";
import { note } from "./streams.ts";

/** The command was stopped by a signal before it had its result. */
export class Interrupted extends ReachError {
  constructor(message: string, taskId?: string) {
    super("CANCELED", message, { taskId });
  }
}

/** An error as `--json` shows it. */
export function failureData(error: ReachError): object {
  const { reason, message, retryable, taskId, code, details, handlerStack, cause } = error;
  return {
    reason,
    message,
    retryable,
    taskId,
    code,
    details,
    handlerStack,
    cause: cause instanceof ReachError ? failureData(cause) : undefined,
  };
}

/** An error as people read it: the reason and the message, then what else is known, then its causes. */
export function describeFailure(error: ReachError): string {
  const lines = [`${printable(error.reason)}: ${printableLines(error.message, "  | ")}`];
  if (error.code !== undefined) lines.push(`  code: ${printable(error.code)}`);
  if (error.details !== undefined) lines.push(`  details: ${printable(JSON.stringify(error.details))}`);
  if (error.handlerStack !== undefined) lines.push(`  thrown as: ${printableLines(error.handlerStack, "  | ")}`);
  let { cause } = error;
  while (cause instanceof ReachError && onlyPassesOn(cause, error)) cause = cause.cause;
  if (cause instanceof ReachError) lines.push(`  caused by ${describeFailure(cause)}`);
  return lines.join("\n");
}

/** Each handler that lets a child's failure through fails with the same words. */
function onlyPassesOn(cause: ReachError, { reason, message }: ReachError): boolean {
  const hasMore = cause.code ?? cause.details ?? cause.handlerStack;
  return cause.reason === reason && cause.message === message && hasMore === undefined;
}

/** Reasons for which a submit is refused, so that there is no task to look at. */
const refusals = new Set([
  "UNKNOWN_CAPABILITY",
  "INVALID_INPUT",
  "INVALID_ARGUMENT",
  "TOO_LARGE",
  "QUEUE_FULL",
  "NOT_FOUND",
  "DEADLOCK",
]);

/** Prints the error on stderr and gives the exit code. */
export function reportFailure(thrown: unknown, json: boolean): number {
  const usage = thrown instanceof CommanderError;
  const error =
    thrown instanceof ReachError ? thrown : new ReachError(usage ? "INVALID_ARGUMENT" : "INTERNAL", messageOf(thrown));
  if (json) {
    note(printableJson(JSON.stringify({ error: failureData(error) })));
  } else {
    note(`reach: ${describeFailure(error)}`);
    if (error.taskId && !refusals.has(error.reason)) note(`  see "reach task ${printable(error.taskId)}"`);
  }
  if (thrown instanceof Interrupted) return 130;
  return usage ? 2 : 1;
}
