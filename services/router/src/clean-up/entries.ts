import { CleanUpService, type DueEntry } from "@agent-reach/protocol/clean-up";
import type { Guard } from "@agent-reach/store";
import { keys } from "../keys.ts";
import type { DutyParts } from "../patrol/duty.ts";

/** In request timeouts: one for the removal, and the rest for a submit whose entry was checked just before it. */
const markTimeouts = 4;
const mark = JSON.stringify({ v: 1 });

/** Deals with one page of a namespace's due entries, and gives whether there may be another. */
export async function cleanUpEntries(parts: DutyParts): Promise<boolean> {
  const { hub, callOptions } = parts.scope;
  const { entries, listedAtMs, more } = await hub.unary(CleanUpService.method.listDueEntries, {}, callOptions);
  if (entries.length === 0) return more;
  const marked = await Promise.all(entries.map((entry) => markIfUnused(parts, entry)));
  const ids = entries.map(({ id }) => id);
  const [unusedIds, heldIds] = [ids.filter((_, at) => marked[at]), ids.filter((_, at) => !marked[at])];
  const request = { unusedIds, heldIds, listedAtMs };
  const removed = new Set((await hub.unary(CleanUpService.method.removeEntries, request, callOptions)).removedIds);
  const spared = unusedIds.filter((id) => !removed.has(id)).map(keys.removing);
  if (spared.length > 0) await parts.committer.commit({ guards: [], writes: [{ op: "delete", keys: spared }] });
  return more;
}

/**
 * A submit is guarded on there being no mark, so of a task and a mark only the first is stored. A handler may yet build
 * on what it wrote, pass it to a child or write it again, so that is in use too.
 */
async function markIfUnused({ scope, committer }: DutyParts, { id, taskId }: DueEntry): Promise<boolean> {
  const key = keys.removing(id);
  const guards: Guard[] = [
    { on: "version", key, version: 0 },
    { on: "size", index: keys.referrers("entry", id), atMost: 0 },
  ];
  if (taskId) {
    guards.push(
      { on: "member", index: keys.tasks, member: taskId, present: false },
      { on: "size", index: keys.referrers("writer", taskId), atMost: 0 },
    );
  }
  const ttlMs = markTimeouts * scope.limits.requestTimeoutMs;
  return (await committer.commit({ guards, writes: [{ op: "put", key, version: 1, value: mark, ttlMs }] })).applied;
}
