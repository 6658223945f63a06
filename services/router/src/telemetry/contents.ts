// What a span shows of users' own text. It is redacted as a line of the audit log is.
import { builtIn, type FailureData, shortened, webhookCapability } from "@agent-reach/protocol";
import { boundedJson } from "../audit/line.ts";
import { redact, type Shown } from "../audit/redact.ts";
import { RelatedSecrets } from "../audit/related-secrets.ts";
import { redacted, scrub } from "../audit/secrets.ts";
import { taskLine } from "../audit/task-line.ts";
import type { Found, Lookup } from "../history/lookup.ts";
import type { TaskRecord } from "../task/record.ts";
import { messageWithoutPayloads, readMessageWithoutPayloads } from "./wording.ts";

const maxPayloadBytes = 4096;
const maxMessageBytes = 1024;

/** A step's result is a handler's note to itself, which no mark covers. A webhook's URL may be a credential. */
const withoutPayloads: ReadonlySet<string> = new Set([builtIn.step, builtIn.sleep, webhookCapability]);

export const mayShowPayloads = ({ capability }: TaskRecord): boolean => !withoutPayloads.has(capability);

/** Undefined if the message may quote marked values or a cause, which must then be read. */
export function plainContents(
  record: TaskRecord,
  error: FailureData | undefined,
  askedFor: boolean,
): Shown | undefined {
  if (!error) return {};
  if (record.marks || record.markedAbove || error.cause) return undefined;
  return {
    message: shortened(scrub(askedFor ? error.message : messageWithoutPayloads(record, error)), maxMessageBytes),
  };
}

/** For when they cannot be read. */
export const hiddenContents: Shown = { message: redacted };

/** `askedFor` is the setting, and `payloads` whether this span has them. */
export async function readContents(
  lookup: Lookup,
  ended: Found,
  error: FailureData | undefined,
  { askedFor, payloads }: { askedFor: boolean; payloads: boolean },
): Promise<Shown> {
  const { record } = ended.task;
  const input = ended.task.input ?? (await lookup.find(record.id, { input: true })).task.input;
  const others = await new RelatedSecrets(lookup).of({ markedAbove: record.markedAbove, error });
  const words = error && (askedFor ? error.message : await readMessageWithoutPayloads(lookup, record, error));
  const message =
    words && shortened(redact({ input, message: words }, record.marks, others).message ?? "", maxMessageBytes);
  if (!payloads) return { message };
  const { argumentsJson, resultJson } = taskLine({ ...ended, task: { ...ended.task, input } }, others);
  const bounded = (json: string): string | undefined => boundedJson(json, maxPayloadBytes) || undefined;
  return { message, input: bounded(argumentsJson), output: bounded(resultJson) };
}
