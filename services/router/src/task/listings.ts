import { keys } from "../keys.ts";
import type { TaskRecord } from "./record.ts";

/** The indexes by which a task is found, from its submit until it moves to history. */
export function listingsOf({ labels, rootId }: TaskRecord): string[] {
  const indexes: string[] = [keys.tasks];
  if (rootId) indexes.push(keys.descendants(rootId));
  if (labels) for (const [name, value] of Object.entries(labels)) indexes.push(keys.labelled(name, value));
  return indexes;
}
