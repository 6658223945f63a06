// What the tasks that tell of another's ending have in common.
import { type FailureData, hasReason, ReachError, toFailure } from "@agent-reach/protocol";
import type { TaskSpec } from "@agent-reach/protocol/task";
import type { ChoreParts } from "../../chores.ts";
import type { TaskRecord } from "../../task/record.ts";
import { withMember } from "../../task/wrap.ts";
import type { Sequel } from "../rule.ts";

/** Undefined unless the task still has that hold. Another replica may lift it, and archive the task, between the reads. */
export async function readHeld(
  { reader }: ChoreParts,
  id: string,
  hold: string,
): Promise<{ record: TaskRecord; output: string | undefined } | undefined> {
  const record = (await reader.task(id))?.record;
  if (!record?.holds?.includes(hold)) return undefined;
  const output = await reader.output(record);
  return output === undefined && record.outputLength !== undefined ? undefined : { record, output };
}

/** Submits it in the ended task's name, once for its ticket. A refusal that will pass is thrown; any other becomes a failed task. */
export async function followUp(
  parts: ChoreParts,
  ended: Pick<TaskRecord, "caller">,
  spec: TaskSpec,
  sequel: Sequel,
): Promise<void> {
  try {
    await parts.submitter.submit(spec, { namespace: parts.scope.namespace, identity: ended.caller }, sequel);
  } catch (error) {
    if (hasReason(error, "VERSION_CONFLICT")) return;
    if (sequel.failure || !(error instanceof ReachError) || error.retryable) throw error;
    await followUp(parts, ended, spec, { ...sequel, failure: toFailure(error) });
  }
}

/** The details go in as the text that they are. */
export function errorJson({ reason, message, retryable, code, detailsJson }: FailureData): string {
  const error = { reason, message, retryable, code };
  return detailsJson ? withMember(error, "details", detailsJson) : JSON.stringify(error);
}
