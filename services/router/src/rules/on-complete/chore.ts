import { type FailureData, hasReason, ReachError, toFailure, toPayload } from "@agent-reach/protocol";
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
    const input = toPayload(outcomeJson(record, await reader.output(record)));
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

/** The output and the error's details go in as the text that they are. */
function outcomeJson(record: TaskRecord, output: string | undefined): string {
  const { id, state, labels = {}, error } = record;
  const result = error ? `"error":${errorJson(error)}` : `"output":${output ?? "null"}`;
  return withMember({ id, capability: askedFor(record), state, labels }, result);
}

function errorJson({ reason, message, retryable, code, detailsJson }: FailureData): string {
  const error = { reason, message, retryable, code };
  return detailsJson ? withMember(error, `"details":${detailsJson}`) : JSON.stringify(error);
}

function withMember(object: object, member: string): string {
  return `${JSON.stringify(object).slice(0, -1)},${member}}`;
}
