import { builtIn, childId, type Principal, unpackPayload } from "@agent-reach/protocol";
import { TaskSpecSchema } from "@agent-reach/protocol/task";
import { create } from "@bufbuild/protobuf";
import type { Space } from "../../space.ts";
import type { TaskRecord } from "../../task/record.ts";
import { entriesOf } from "../steps/stored.ts";
import { earlierChild, reuse } from "./earlier.ts";

/** Gives a running task, as its own child, the step that an earlier run recorded under this key, if one did. */
export async function takeOverStep(
  space: Space,
  resuming: TaskRecord,
  parent: NonNullable<Principal["attempt"]>,
  key: string,
): Promise<TaskRecord | undefined> {
  const found = await earlierChild(space, resuming, key);
  if (found?.task.record.capability !== builtIn.step) return undefined;
  const reused = await reuse(space, found);
  const entries = entriesOf(found.task.record, found.task.input as string);
  if (entries && !reused.entryIds?.includes(entries.newestId)) entries.newestId = "";
  const spec = create(TaskSpecSchema, {
    id: childId(parent.taskId, key),
    capability: builtIn.step,
    input: unpackPayload(reused.output),
    parent: { taskId: parent.taskId, fence: parent.fence },
    key,
    stepEntries: entries,
  });
  const { record } = await space.submitter.submit(
    spec,
    { namespace: space.scope.namespace, identity: found.task.record.caller },
    { reused },
  );
  return record ?? (await space.reader.task(spec.id))?.record;
}
