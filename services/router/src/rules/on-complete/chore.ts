import {
  type FailureData,
  hasReason,
  inlineJsonOf,
  type PayloadData,
  ReachError,
  toFailure,
  toPayload,
  unpackPayload,
} from "@agent-reach/protocol";
import { TaskSpecSchema } from "@agent-reach/protocol/task";
import { create } from "@bufbuild/protobuf";
import type { Chore } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { liftHold } from "../../ledger/task-timers.ts";
import { digestOf } from "../../task/digest.ts";
import { askedFor, type TaskRecord } from "../../task/record.ts";
import { uncalled } from "./rule.ts";

/** Submits a final task's `onComplete`, once. A refusal that will pass is tried again; any other becomes a failed task. */
export const callOnComplete: Chore = async (parts, id) => {
  const { reader, submitter } = parts;
  const record = (await reader.task(id))?.record;
  if (record?.holds?.includes(uncalled)) {
    const input = outcomePayload(record, await reader.output(record));
    const { onComplete: capability, labels, project, traceId, caller } = record;
    const spec = create(TaskSpecSchema, { id: digestOf(uncalled, id), capability, labels, project, input });
    const submit = async (failure?: FailureData): Promise<void> => {
      try {
        await submitter.submit(spec, caller, { ticket: { index: keys.uncalled, member: id }, traceId, failure });
      } catch (error) {
        if (hasReason(error, "VERSION_CONFLICT")) return;
        if (failure || !(error instanceof ReachError) || error.retryable) throw error;
        await submit(toFailure(error));
      }
    };
    await submit();
  }
  await liftHold(parts, id, uncalled);
};

/** The output and the error's details go in as the text that they are, and blobs stay where they are. */
function outcomePayload(record: TaskRecord, packed: string | undefined): PayloadData {
  const { id, state, labels = {}, error } = record;
  const facts = { id, capability: askedFor(record), state, labels };
  if (error) return toPayload(withMember(facts, `"error":${errorJson(error)}`));
  const output = unpackPayload(packed ?? "null");
  const attachments = output.attachments?.map((one) => ({ ...one, pointer: `/output${one.pointer}` }));
  if (output.body.case !== "blob") {
    return { ...toPayload(withMember(facts, `"output":${inlineJsonOf(output)}`)), attachments };
  }
  const { blob, prefix = "", suffix = "" } = output.body.value;
  const opening = withMember(facts, `"output":${prefix}`).slice(0, -1);
  return { body: { case: "blob", value: { blob, prefix: opening, suffix: `${suffix}}` } }, attachments };
}

function errorJson({ reason, message, retryable, code, detailsJson }: FailureData): string {
  const error = { reason, message, retryable, code };
  return detailsJson ? withMember(error, `"details":${detailsJson}`) : JSON.stringify(error);
}

function withMember(object: object, member: string): string {
  return `${JSON.stringify(object).slice(0, -1)},${member}}`;
}
