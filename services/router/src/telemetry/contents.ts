// What a span shows of users' own text. It is redacted as a line of the audit log is.
import { builtIn, type FailureData, webhookCapability } from "@agent-reach/protocol";
import { boundedJson } from "../audit/line.ts";
import { redact, type Shown } from "../audit/redact.ts";
import { RelatedSecrets } from "../audit/related-secrets.ts";
import { redacted, scrub } from "../audit/secrets.ts";
import { taskLine } from "../audit/task-line.ts";
import type { Found, Lookup } from "../history/lookup.ts";
import { cut } from "../task/failures.ts";
import type { TaskRecord } from "../task/record.ts";

const maxPayloadBytes = 4096;
const maxMessageBytes = 1024;

/** A step's result is a handler's note to itself, which no mark covers. A webhook's URL may be a credential. */
const withoutPayloads: ReadonlySet<string> = new Set([builtIn.step, builtIn.sleep, webhookCapability]);
/** The reasons and codes with which the mesh itself quotes a value that it refuses, or the reply to an action. */
const quoting = /^(INVALID_INPUT|INVALID_OUTPUT|HTTP_\d+)$/;

export const mayShowPayloads = ({ capability }: TaskRecord): boolean => !withoutPayloads.has(capability);

/** For where payloads are not asked for. Undefined unless the message quotes one, as a parent's does with its child's. */
export function unquotedContents(record: TaskRecord, error: FailureData | undefined): Shown | undefined {
  if (!error) return undefined;
  const name = [error.code, error.reason].find((one) => quoting.test(one ?? ""));
  if (!name) return unquotedContents(record, error.cause);
  return { message: `${name}; its message may quote a payload, so see "reach task ${record.id}"` };
}

/** Undefined if the message may quote marked values, which must then be read. */
export function plainContents(record: TaskRecord, error: FailureData | undefined): Shown | undefined {
  if (!error) return {};
  if (record.marks || record.markedAbove || error.cause) return undefined;
  return { message: cut(scrub(error.message), maxMessageBytes) };
}

/** For when they cannot be read. */
export const hiddenContents: Shown = { message: redacted };

export async function readContents(
  lookup: Lookup,
  ended: Found,
  error: FailureData | undefined,
  payloads: boolean,
): Promise<Shown> {
  const { record } = ended.task;
  const input = ended.task.input ?? (await lookup.find(record.id, { input: true })).task.input;
  const others = await new RelatedSecrets(lookup).of({ markedAbove: record.markedAbove, error });
  const message =
    error && cut(redact({ input, message: error.message }, record.marks, others).message ?? "", maxMessageBytes);
  if (!payloads) return { message };
  const { argumentsJson, resultJson } = taskLine({ ...ended, task: { ...ended.task, input } }, others);
  const bounded = (json: string): string | undefined => boundedJson(json, maxPayloadBytes) || undefined;
  return { message, input: bounded(argumentsJson), output: bounded(resultJson) };
}
