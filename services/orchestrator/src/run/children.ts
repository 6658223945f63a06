// What a run asks about its children, apart from their outcomes.
import { childId, hasReason, pause } from "@agent-reach/protocol";
import type { TaskHandle, TaskInfo } from "@agent-reach/sdk";
import type { Run, Site } from "./frame.ts";

const retryMs = 500;

/** Undefined if there is none. It outwaits an outage, which could otherwise use up a run's attempts as it compensates. */
export async function findTask({ task, mesh }: Run, id: string): Promise<TaskInfo | undefined> {
  for (;;) {
    task.signal.throwIfAborted();
    try {
      return await mesh.task(id).get({ payloads: false });
    } catch (error) {
      if (hasReason(error, "NOT_FOUND") || hasReason(error, "PERMISSION_DENIED")) return undefined;
      if (!hasReason(error, "UNAVAILABLE")) throw error;
    }
    await mesh.unparked(pause(retryMs, task.signal));
  }
}

/** By default a child of this run. Anybody can submit a task under the id that a child would have. */
export async function findChild(run: Run, key: string, runId = run.task.id): Promise<TaskInfo | undefined> {
  const task = await findTask(run, childId(runId, key));
  return task?.parentId === runId ? task : undefined;
}

/** For a halted region: whether an earlier attempt made the call. */
export async function hadStarted({ run, key }: Site): Promise<boolean> {
  return run.task.attempt > 1 && (await findChild(run, key)) !== undefined;
}

/** For a halted region: whether an earlier attempt got to the end of an action that the halt would have cut short. */
export async function hadFinished({ run }: Site, witness: string): Promise<boolean> {
  return run.task.attempt > 1 && (await findChild(run, witness))?.state === "succeeded";
}

/** Cancels a task that no agent has taken yet, so that a failed run neither starts it nor waits for it. */
export async function withdraw(handle: TaskHandle): Promise<void> {
  const { state, attempts } = await handle.get({ payloads: false });
  if (attempts.length === 0 && (state === "waiting" || state === "queued")) await handle.cancel("its run has failed");
}
