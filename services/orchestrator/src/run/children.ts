// What a run asks about its children, apart from their outcomes.
import { childId, hasReason } from "@agent-reach/protocol";
import type { Mesh, TaskHandle, TaskInfo } from "@agent-reach/sdk";
import type { Site } from "./frame.ts";

/** Undefined if that run has no child with the key. */
export async function findChild(mesh: Mesh, runId: string, key: string): Promise<TaskInfo | undefined> {
  try {
    return await mesh.task(childId(runId, key)).get({ payloads: false });
  } catch (error) {
    if (hasReason(error, "NOT_FOUND")) return undefined;
    throw error;
  }
}

/** For a halted region: whether an earlier attempt made the call. */
export async function hadStarted({ run: { task, mesh }, key }: Site): Promise<boolean> {
  return task.attempt > 1 && (await findChild(mesh, task.id, key)) !== undefined;
}

/** For a halted region: whether an earlier attempt got to the end of an action that the halt would have cut short. */
export async function hadFinished({ run: { task, mesh } }: Site, witness: string): Promise<boolean> {
  return task.attempt > 1 && (await findChild(mesh, task.id, witness))?.state === "succeeded";
}

/** Cancels a task that no agent has taken yet, so that a failed run neither starts it nor waits for it. */
export async function withdraw(handle: TaskHandle): Promise<void> {
  const { state, attempts } = await handle.get({ payloads: false });
  if (attempts.length === 0 && (state === "waiting" || state === "queued")) await handle.cancel("its run has failed");
}
