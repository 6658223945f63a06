// The way into a wait or a queue, and out again.
import type { Listing } from "@agent-reach/store";
import { keys } from "../keys.ts";
import type { Change } from "./change.ts";
import { conclude } from "./conclusion.ts";
import type { TaskRecord } from "./record.ts";
import { queueIdOf } from "./selector.ts";

export const wakeTimer = "wake";
/** A task that is queued this soon after its creation needs no second time in its record. */
const submitMs = 100;

export function listingOf(record: Pick<TaskRecord, "capability">, queueId: string): Listing {
  return { index: keys.queues(record.capability), member: queueId };
}

/** Queues the task, unless a gate holds it or ends it. */
export function passGates(change: Change): "waiting" | "queued" | undefined {
  const { record } = change;
  for (const gate of change.world.rules.gate) {
    const found = gate(change);
    if (!found) continue;
    if ("state" in found) {
      conclude(change, found);
      return undefined;
    }
    record.wait = found;
    record.state = "waiting";
    if (found.until !== undefined) change.setTimer(wakeTimer, found.until);
    if (found.listedIn) change.listIn(found.listedIn);
    return record.state;
  }
  record.state = "queued";
  record.place += 1;
  if (record.waitedFirst || change.world.now > record.createdAt + submitMs) record.queuedAt = change.world.now;
  const queueId = queueIdOf(record);
  change.writes.push(
    { op: "add", index: keys.queue(queueId), member: record.id, score: record.place },
    { op: "add", ...listingOf(record, queueId), score: 0 },
  );
  change.effects.push({ type: "queued", queueId });
  return record.state;
}

/** Takes a task that has no claim out of where its `stored` record put it. */
export function withdraw(change: Change, stored: TaskRecord): void {
  if (stored.state === "queued") {
    const queueId = queueIdOf(stored);
    const listing = listingOf(stored, queueId);
    change.writes.push({ op: "remove", index: keys.queue(queueId), members: [stored.id], listing });
  }
  if (stored.wait?.until !== undefined) change.clearTimer(wakeTimer);
  if (stored.wait?.listedIn) change.unlistFrom(stored.wait.listedIn);
  change.record.wait = undefined;
}
