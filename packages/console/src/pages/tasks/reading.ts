import { path } from "../../mesh/address.ts";
import { type Reading, useRead } from "../../mesh/reading.ts";
import { anyOf, type Lack, useViewer } from "../../mesh/rights.ts";
import { isUnfinished } from "../../mesh/states.ts";
import type { Task } from "../../mesh/wire.ts";

/** Callers and agents may read their own. */
export function useTasksLack(): Lack {
  const viewer = useViewer();
  return anyOf(viewer.lacksIn("read", "tasks"), viewer.lacks("call"), viewer.lacks("serve"));
}

export function useTask(id: string): Reading<Task> {
  return useRead<Task>(path`/tasks/${id}`, { payloads: false }, { live: isUnfinished, exact: true });
}

/** They can be large, so they are read once for the input, and once more when there is an output. */
export function usePayloads(task: Task | undefined): Reading<Task> {
  const options = { enabled: !!task, live: false, exact: true, version: task?.state === "succeeded" };
  return useRead<Task>(path`/tasks/${task?.id ?? ""}`, {}, options);
}
