import { builtIn } from "@agent-reach/protocol";
import type { TaskSpec } from "@agent-reach/protocol/task";
import type { Inquirer, Inquiry } from "../../callers/inquiries.ts";
import { askedFor, isFinal, type TaskRecord } from "../../task/record.ts";
import type { Submission } from "../rule.ts";
import { earlierChild, latestRetry, reuse, runsUpTo } from "./earlier.ts";

/** A retry resumes the run that failed, and each of its children takes over from the earlier child of the same key. */
export const findEarlierRun: Inquiry = (submission, draft, spec, inquirer) => {
  const { retryOf, fromStart, parent } = submission;
  if (retryOf) return fromStart || retryOf.state === "succeeded" ? undefined : resumeRoot(retryOf, draft, inquirer);
  const above = parent?.task?.record;
  // A step is taken over when it is recalled, which is before its function would run.
  if (!above?.resumes || !spec.key || draft.capability === builtIn.step) return undefined;
  return resumeChild(above, submission, draft, spec, inquirer);
};

async function resumeRoot(failed: TaskRecord, draft: TaskRecord, inquirer: Inquirer): Promise<void> {
  draft.resumes = runsUpTo((await latestRetry(inquirer, failed))?.task.record ?? failed);
}

async function resumeChild(
  parent: TaskRecord,
  submission: Submission,
  draft: TaskRecord,
  { key }: TaskSpec,
  inquirer: Inquirer,
): Promise<void> {
  // To rejoin it needs no history, which may be away.
  if (await inquirer.reader.task(draft.id)) return;
  const found = await earlierChild(inquirer, parent, key);
  if (!found || askedFor(found.task.record) !== draft.capability || found.task.input !== submission.input) return;
  // It may have been retried by itself, as a dead letter of unknown outcome is.
  const latest = (await latestRetry(inquirer, found.task.record)) ?? found;
  const { record } = latest.task;
  if (record.state === "succeeded") {
    submission.reused = await reuse(inquirer, latest);
    return;
  }
  draft.resumes = runsUpTo(record);
  draft.requestId ??= record.requestId ?? record.id;
  // So it takes over the idempotency key. An item of a batch is a new item, since its key there is its id.
  if (isFinal(record.state) && !submission.batch) submission.retryOf = record;
}
