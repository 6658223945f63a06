import { keys } from "../keys.ts";
import type { TaskRecord } from "./record.ts";

/** The indexes by which a task is found, from its submit until it moves to history. */
export function listingsOf(record: TaskRecord): string[] {
  const { labels, rootId, contextId, blobIds, entryIds } = record;
  const indexes: string[] = [keys.tasks];
  if (rootId) indexes.push(keys.descendants(rootId));
  if (labels) for (const [name, value] of Object.entries(labels)) indexes.push(keys.labelled(name, value));
  if (contextId || blobIds || entryIds) indexes.push(...referencesOf(record));
  return indexes;
}

/** Those of them that keep clean-up from what the task refers to. */
export function referencesOf({ contextId, blobIds, entryIds }: TaskRecord): string[] {
  const indexes = contextId ? [keys.referrers("entry", contextId)] : [];
  if (entryIds) for (const id of entryIds) indexes.push(keys.referrers("entry", id));
  if (blobIds) for (const id of blobIds) indexes.push(keys.referrers("blob", id));
  return indexes;
}
