import { blobIdsIn, isPacked } from "@agent-reach/protocol";
import { keys } from "../keys.ts";
import type { Change } from "./change.ts";
import type { Conclusion } from "./event.ts";

/** Names both the hold and the timer of a final task whose followers are yet to be settled. */
export const unsettled = "followers";

/** Makes a task final that has neither a claim nor a place in a queue. */
export function conclude(change: Change, conclusion: Conclusion): void {
  const { record, world } = change;
  record.state = conclusion.state;
  record.endedAt = Math.max(record.attempts.at(-1)?.endedAt ?? record.createdAt, world.now);
  if (conclusion.state === "succeeded") {
    change.output = conclusion.output;
    record.outputLength = conclusion.output.length;
    if (isPacked(conclusion.output)) record.blobIds = blobIdsIn(conclusion.output, record.blobIds);
    change.storePayload("output", conclusion.output);
  } else record.error = { ...conclusion.error, taskId: record.id };
  change.unlistFrom(keys.unfinished(record.capability));
  for (const rule of world.rules.settleTask) rule(change);
  if (change.reaches(keys.followers(record.id), 1)) {
    change.hold(unsettled);
    change.setTimer(unsettled, world.now);
  }
  change.effects.push({ type: "ended", output: change.output });
}
