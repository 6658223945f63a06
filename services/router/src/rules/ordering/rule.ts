import { quote, ReachError } from "@agent-reach/protocol";
import type { Claim } from "@agent-reach/store";
import { keys } from "../../keys.ts";
import { storedKey, storedOrderingKey, type TaskRecord } from "../../task/record.ts";
import type { Rule } from "../rule.ts";

/** Its subject is an ordering key whose first task may not have been given its turn. */
export const turnTimer = "turn";

/**
 * A task's number on its key is the stamp of its first attempt. Stamps only rise, and a task is claimed only after the
 * one before it has ended, so a key needs no counter that would have to outlive it.
 */
export function sequenceOf({ orderingKey, sequence }: TaskRecord, stamp: number): number | undefined {
  return orderingKey === undefined ? undefined : (sequence ?? stamp);
}

/** The tasks of one key stand in an index until they end, and only its first has the turn. */
export const ordering: Rule = {
  admit(change, { parent, behindAnother }) {
    const { record } = change;
    const above = parent?.task?.record;
    const held = above && storedOrderingKey(above);
    if (above) record.keysAbove = held ? [...(above.keysAbove ?? []), held] : above.keysAbove;
    if (record.orderingKey === undefined) return;
    const key = storedKey(record, record.orderingKey);
    if (record.keysAbove?.includes(key)) {
      const message = `the ordering key ${quote(record.orderingKey)} is held by a task above this one, which would wait for it for ever`;
      throw new ReachError("DEADLOCK", `${message}; leave the key off the child, or pass "detached" and do not wait`);
    }
    if (!change.reaches(keys.order(key), 1, behindAnother)) record.hasTurn = true;
    change.writes.push({ op: "append", index: keys.order(key), member: record.id });
  },

  gate({ record: { orderingKey, hasTurn } }) {
    if (orderingKey === undefined || hasTurn) return undefined;
    return { reason: "order", message: `an earlier task on the ordering key ${quote(orderingKey)} has not ended` };
  },

  settleAttempt({ record, claim }, verdict) {
    record.sequence = sequenceOf(record, (claim as Claim).stamp);
    return verdict;
  },

  settleTask(change) {
    const key = storedOrderingKey(change.record);
    if (key === undefined) return;
    change.unlistFrom(keys.order(key));
    change.setTimer(turnTimer, change.world.now, key);
  },
};
