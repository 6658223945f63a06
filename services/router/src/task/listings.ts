import { keys } from "../keys.ts";
import { isFinal, type TaskRecord } from "./record.ts";
import { isUsualRoot } from "./trace-id.ts";

/** The indexes by which a task is found, from its submit until it moves to history. */
export function listingsOf(record: TaskRecord): string[] {
  const { id, traceId, labels, rootId, contextId, blobIds, entryIds } = record;
  const indexes: string[] = [keys.tasks];
  if (rootId) indexes.push(keys.descendants(rootId));
  if (!isUsualRoot(rootId ?? id, traceId)) indexes.push(keys.traced(traceId));
  if (labels) for (const [name, value] of Object.entries(labels)) indexes.push(keys.labelled(name, value));
  if (contextId || blobIds || entryIds) indexes.push(...referencesOf(record));
  return indexes;
}

const none: readonly string[] = [];

/** The indexes that have a task only while it stands so. One that is queued, runs once and is archived is never in any. */
export function standingsOf({ state, holds, attempts, fallbackFrom }: TaskRecord): readonly string[] {
  if (isFinal(state)) return holds ? [keys.lingering(state)] : none;
  if (state !== "waiting" && attempts.length === 0 && !fallbackFrom) return none;
  const indexes: string[] = state === "waiting" ? [keys.waiting] : [];
  const last = attempts.at(-1);
  if (last) indexes.push(keys.tried(last.agent));
  if (fallbackFrom) indexes.push(keys.fallenBack);
  return indexes;
}

/** Those of the listings that keep clean-up from what the task refers to. */
export function referencesOf({ contextId, blobIds, entryIds }: TaskRecord): string[] {
  const indexes = contextId ? [keys.referrers("entry", contextId)] : [];
  if (entryIds) for (const id of entryIds) indexes.push(keys.referrers("entry", id));
  if (blobIds) for (const id of blobIds) indexes.push(keys.referrers("blob", id));
  return indexes;
}
