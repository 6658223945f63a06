import { quote, ReachError } from "@agent-reach/protocol";
import { keys } from "../../keys.ts";
import { askedFor } from "../../task/record.ts";
import { queueIdOf } from "../../task/selector.ts";
import type { Rule } from "../rule.ts";

/** Refuses new work before it can fill the store, so that accepted work can still drain. */
export const queueBounds: Rule = {
  admit(change, { unarchived }) {
    const { record } = change;
    const { maxQueuedTasks, maxQueues, maxUnarchivedTasks } = change.world.limits;
    if (unarchived >= maxUnarchivedTasks) {
      throw new ReachError(
        "QUEUE_FULL",
        `${unarchived} final tasks await the context hub, and the limit is ${maxUnarchivedTasks}; check that it is running`,
      );
    }
    if (change.reaches(keys.unfinished(record.capability), maxQueuedTasks)) {
      throw new ReachError(
        "QUEUE_FULL",
        `${quote(record.capability)} has reached its limit of ${maxQueuedTasks} unfinished tasks; ` +
          "submit later, or start more instances",
      );
    }
    const crowded = (record.selector ?? record.preference) && change.reaches(keys.queues(record.capability), maxQueues);
    if (crowded && !change.reaches(keys.queue(queueIdOf(record)), 1)) {
      throw new ReachError(
        "QUEUE_FULL",
        `${quote(record.capability)} has reached its limit of ${maxQueues} distinct selectors among its queued tasks; ` +
          "submit later, or narrow by fewer values of agent, instance, agentTags, version and what its strategy reads of a task",
      );
    }
    const priority = record.priority ?? "normal";
    const limit = change.policy?.queueLimit?.[priority];
    if (limit === undefined) return;
    const index = keys.bounded(record.capability, priority);
    if (change.reaches(index, limit)) {
      throw new ReachError(
        "QUEUE_FULL",
        `${quote(record.capability)} has reached its policy's queueLimit of ${limit} unfinished tasks of ${priority} ` +
          "priority; submit later, or start more instances",
      );
    }
    change.listIn(index);
    record.bounded = true;
  },

  settleTask(change) {
    const { record } = change;
    if (record.bounded) change.unlistFrom(keys.bounded(askedFor(record), record.priority ?? "normal"));
  },
};
