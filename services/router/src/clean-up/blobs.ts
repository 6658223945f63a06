import { CleanUpService } from "@agent-reach/protocol/clean-up";
import { keys } from "../keys.ts";
import type { DutyParts } from "../patrol/duty.ts";

/**
 * Deals with one page of a namespace's due blobs, and gives whether there may be another. They need no mark: a task
 * that comes after the read has renewed their grace, and one that was archived before it is in the hub's history.
 */
export async function cleanUpBlobs({ scope, reader }: DutyParts): Promise<boolean> {
  const { hub, callOptions } = scope;
  const { ids } = await hub.unary(CleanUpService.method.listDueBlobs, {}, callOptions);
  if (ids.length === 0) return false;
  const { sizes } = await reader.read({ sizes: ids.map((id) => keys.referrers("blob", id)) });
  const [unusedIds, heldIds] = [ids.filter((_, at) => sizes[at] === 0), ids.filter((_, at) => sizes[at] !== 0)];
  await hub.unary(CleanUpService.method.removeBlobs, { unusedIds, heldIds }, callOptions);
  return true;
}
