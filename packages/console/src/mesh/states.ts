export const unfinishedStates = ["waiting", "queued", "assigned", "running", "suspended"];
export const finalStates = ["succeeded", "failed", "timed_out", "canceled"];

export function isUnfinished({ state }: { state: string }): boolean {
  return unfinishedStates.includes(state);
}

export function hasFailed({ state }: { state: string }): boolean {
  return state === "failed" || state === "timed_out";
}
