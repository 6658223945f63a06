import type { FinalState, TaskState } from "./task-info.ts";

export const unfinishedStates: readonly TaskState[] = ["waiting", "queued", "assigned", "running", "suspended"];
export const finalStates: readonly FinalState[] = ["succeeded", "failed", "timed_out", "canceled"];
export const taskStates: readonly TaskState[] = [...unfinishedStates, ...finalStates];
