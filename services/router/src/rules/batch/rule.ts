import { checkName, type Limits, mayIn, type Principal, quote, ReachError } from "@agent-reach/protocol";
import { keys } from "../../keys.ts";
import type { Change } from "../../task/change.ts";
import { digestOf } from "../../task/digest.ts";
import { type FinalState, type Membership, ownerOf, type TaskRecord } from "../../task/record.ts";
import { Duplicate, type Rule } from "../rule.ts";
import { batchFormat, capabilityMark, type Item, type LastEnding, ownerMark, parseItem } from "./stored.ts";

/** Its subject is a batch that may have expired, or that is being cleared. */
export const batchTimer = "batch";

/** A key stands for one task of its batch: the first that had it, or the latest that ran that one again. */
export const batch: Rule = {
  admit(change, { batch: asked, input, retryOf, authority }) {
    if (retryOf) {
      const replaced = retryOf.batch !== undefined && replace(change, retryOf, retryOf.batch);
      // Unless it is asked for as the item, a task that no longer is one runs again outside the batch.
      if (asked && !replaced) throw new ReachError("VERSION_CONFLICT", `task ${retryOf.id} has been run again already`);
    } else if (asked) join(change, asked.batch, asked.key || change.record.id, input, authority);
  },

  settleTask(change) {
    const { record, writes, world } = change;
    if (!record.batch) return;
    const { name, key, place, digest } = record.batch;
    const state = record.state as FinalState;
    const at = record.endedAt as number;
    writes.push(
      { op: "remove", index: keys.batchState(name, "unfinished"), members: [key] },
      { op: "add", index: keys.batchState(name, state), member: key, score: place },
    );
    const ended = { state, length: lengthOf(record) };
    put(change, keys.batchItem(name, key), { v: batchFormat, taskId: record.id, digest, ended });
    put(change, keys.batchEnding(name), { v: batchFormat, at });
    change.setTimer(batchTimer, at + keptMs(world.limits), name);
  },
};

export function keptMs({ batchRetentionMs, historyRetentionMs }: Limits): number {
  return Math.min(batchRetentionMs, historyRetentionMs);
}

export function lengthOf({ inputLength, outputLength = 0, error }: TaskRecord): number {
  return inputLength + outputLength + (error ? JSON.stringify(error).length : 0);
}

function join(change: Change, name: string, key: string, input: string, authority: Principal): void {
  checkName("the batch's name", name);
  checkName("the item's key", key);
  if (isClearing(change, name)) {
    throw new ReachError("UNAVAILABLE", `an earlier batch ${quote(name)} is still being cleared; try again shortly`);
  }
  if (authority.grant) mark(change, name, authority);
  const { record } = change;
  const digest = digestOf(record.capability, input);
  const found = change.lookUp(keys.batchItem(name, key));
  if (found) {
    const { taskId, digest: earlier } = parseItem(name, found.value);
    if (earlier === digest) throw new Duplicate(taskId);
    const message = `the key ${quote(key)} of the batch ${quote(name)} belongs to task ${taskId}, which has another capability or input`;
    throw new ReachError("IDEMPOTENCY_CONFLICT", `${message}; give each different item its own key`, { taskId });
  }
  change.writes.push({ op: "add", index: keys.batchItems(name), member: key, score: record.place });
  enter(change, { name, key, place: record.place, digest });
}

/** Names are shared in a namespace, so the first to submit to one keeps it until the batch expires or is forgotten. */
function mark(change: Change, name: string, authority: Principal): void {
  const { record, writes } = change;
  const index = keys.batchMarks(name);
  const owner = ownerMark(ownerOf(record));
  if (!change.contains(index, owner, true)) {
    if (!change.reaches(keys.batchItems(name), 1)) writes.push({ op: "add", index, member: owner, score: 0 });
    else if (!mayIn(authority, "admin", "tasks")) {
      throw new ReachError("PERMISSION_DENIED", `the batch ${quote(name)} is another caller's; choose another name`);
    }
  }
  writes.push({ op: "add", index, member: capabilityMark(record.capability), score: 1 });
}

/** False if the earlier task is no longer the item's. */
function replace(change: Change, earlier: TaskRecord, membership: Membership): boolean {
  const { name, key } = membership;
  const found = isClearing(change, name) ? undefined : change.lookUp(keys.batchItem(name, key));
  if (!found || parseItem(name, found.value).taskId !== earlier.id) return false;
  change.writes.push({ op: "remove", index: keys.batchState(name, earlier.state), members: [key] });
  enter(change, membership);
  return true;
}

function enter(change: Change, membership: Membership): void {
  const { record, writes } = change;
  const { name, key, place, digest } = membership;
  record.batch = membership;
  writes.push(
    { op: "add", index: keys.batchState(name, "unfinished"), member: key, score: place },
    { op: "add", index: keys.batches, member: name, score: record.createdAt },
  );
  put(change, keys.batchItem(name, key), { v: batchFormat, taskId: record.id, digest });
}

function isClearing(change: Change, name: string): boolean {
  return change.contains(keys.clearedBatches, name, false);
}

function put({ writes, world }: Change, key: string, value: Item | LastEnding): void {
  // These are written without being read, so there is no count to go on from.
  writes.push({ op: "put", key, version: 1 + Math.floor(world.random() * 2 ** 48), value: JSON.stringify(value) });
}
