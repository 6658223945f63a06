import { keys } from "../../keys.ts";
import { askedFor, type TaskRecord } from "../../task/record.ts";
import type { Rule } from "../rule.ts";
import { type Calling, describeSurge, HeldCallers, nameOf, type Surge } from "./held-callers.ts";

export function callingOf(record: TaskRecord): Calling {
  return { caller: record.caller, capability: askedFor(record) };
}

function holdOn(record: TaskRecord, held: HeldCallers): Surge | undefined {
  return held.all.length === 0 ? undefined : held.named(nameOf(callingOf(record)));
}

/** A held caller's tasks share their queue with others', so they wait apart. What runs goes on. */
export const surges: Rule = {
  gateClaim: ({ record, world }) => !holdOn(record, world.controls.heldCallers),

  gate(change) {
    const { heldCallers } = change.world.controls;
    if (!holdOn(change.record, heldCallers)) return undefined;
    // A task that joined the list after the release would never be woken.
    const stored = change.lookUp(keys.heldCallers, heldCallers.stored);
    const surge = holdOn(change.record, stored === heldCallers.stored ? heldCallers : new HeldCallers(stored));
    if (!surge) return undefined;
    const message = `its caller has been held since ${new Date(surge.at).toISOString()}: ${describeSurge(surge)}`;
    return { reason: "held", message, listedIn: keys.heldTasks(nameOf(surge)) };
  },
};
