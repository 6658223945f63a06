// How a step is kept: its result is its task's output, and that task's input says what it did to the lineage.
import { builtIn, checkId, maxParents, ReachError } from "@agent-reach/protocol";
import type { StepEntries } from "@agent-reach/protocol/task";
import type { Inquiry } from "../../callers/inquiries.ts";
import type { TaskRecord } from "../../task/record.ts";

type Entries = Pick<StepEntries, "addedIds" | "builtOnIds" | "newestId">;

/** A result travels as an input, since that is what a submit can upload, check and hold the blobs of. */
export const setResultAside: Inquiry = (submission, draft, { stepEntries }) => {
  if (draft.capability !== builtIn.step) return undefined;
  submission.stepResult = submission.input;
  submission.input = "null";
  submission.value = null;
  if (stepEntries) {
    const { addedIds, builtOnIds, newestId } = checked(stepEntries);
    // As any child's, which clean-up spares.
    if (addedIds.length > 0) draft.entryIds = addedIds;
    submission.input = JSON.stringify({ builtOnIds, newestId });
  }
  draft.inputLength = submission.input.length;
  return undefined;
};

export function entriesOf({ entryIds = [] }: TaskRecord, input: string): Entries | undefined {
  const rest = JSON.parse(input) as Omit<Entries, "addedIds"> | null;
  return rest ? { ...rest, addedIds: [...entryIds] } : undefined;
}

function checked(entries: StepEntries): StepEntries {
  for (const ids of [entries.addedIds, entries.builtOnIds]) {
    if (ids.length > maxParents) {
      throw new ReachError("TOO_LARGE", `a step names ${ids.length} entries, and the limit is ${maxParents}`);
    }
    for (const id of ids) checkId("a step's entry", id);
  }
  if (entries.newestId) checkId("a step's newest entry", entries.newestId);
  return entries;
}
