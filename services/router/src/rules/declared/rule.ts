import { keys } from "../../keys.ts";
import type { Rule } from "../rule.ts";

/**
 * A task outlives the removal of its workflow or action, and residents store nothing, so the store lists those that may
 * have tasks. It is a gate that holds nothing, since a task may also come to one as a fallback, after its admit.
 */
export const declared: Rule = {
  gate({ record: { capability }, world, writes }) {
    const resident = world.roster.residentOf(capability);
    if (resident) writes.push({ op: "add", index: keys.busy(resident.kind), member: capability, score: 0 });
    return undefined;
  },
};
