import { type FailureData, hasReason, type PayloadData, ReachError, toFailure, toPayload } from "@agent-reach/protocol";
import { TaskSpecSchema } from "@agent-reach/protocol/task";
import { create } from "@bufbuild/protobuf";
import type { Chore } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { liftHold } from "../../ledger/task-timers.ts";
import { derivedId } from "../../task/digest.ts";
import { heritageBeside } from "../../task/heritage.ts";
import { askedFor, type TaskRecord } from "../../task/record.ts";
import { withMember, wrapPayload } from "../../task/wrap.ts";
import { uncalled } from "./rule.ts";

/** Submits a final task's `onComplete`, once. A refusal that will pass is tried again; any other becomes a failed task. */
export const callOnComplete: Chore = async (parts, id) => {
  const { scope, reader, submitter } = parts;
  const record = (await reader.task(id))?.record;
  if (record?.holds?.includes(uncalled)) {
    const input = outcomePayload(record, await reader.output(record));
    const spec = create(TaskSpecSchema, { id: derivedId(uncalled, id), capability: record.onComplete, input });
    const sequel = { ticket: { index: keys.uncalled, member: id }, heritage: heritageBeside(record), mandate: record };
    const submit = async (failure?: FailureData): Promise<void> => {
      try {
        await submitter.submit(spec, { namespace: scope.namespace, identity: record.caller }, { ...sequel, failure });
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

function outcomePayload(record: TaskRecord, output: string | undefined): PayloadData {
  const { id, state, labels = {}, error } = record;
  const facts = { id, capability: askedFor(record), state, labels };
  if (error) return toPayload(withMember(facts, "error", errorJson(error)));
  return wrapPayload(facts, "output", output ?? "null");
}

/** The details go in as the text that they are. */
function errorJson({ reason, message, retryable, code, detailsJson }: FailureData): string {
  const error = { reason, message, retryable, code };
  return detailsJson ? withMember(error, "details", detailsJson) : JSON.stringify(error);
}
