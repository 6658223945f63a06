import { quote, shellWord } from "@agent-reach/protocol";
import { type Pause, Pauses } from "../../controls/pauses.ts";
import { keys } from "../../keys.ts";
import type { Change } from "../../task/change.ts";
import type { Rule } from "../rule.ts";

/** Its subject is a trace that has been resumed. The commit that resumes it must set this. */
export const resumeTimer = "resume";

/** Nothing starts while it is paused, and what runs goes on. A trace has no queue of its own, so its tasks wait apart. */
export const pause: Rule = {
  restrain({ capability, agent, pauses }) {
    return [...pauses.holding(capability), pauses.of("agent", agent)]
      .filter((found) => found !== undefined)
      .map((found) => ({ reason: "paused", message: describePause(found), nextStep: howToResume(found) }));
  },

  gateClaim: ({ record, world }) => !world.controls.pauses.of("trace", record.traceId),

  gate(change) {
    const { traceId } = change.record;
    if (!change.world.controls.pauses.of("trace", traceId)) return undefined;
    // A task that joined the list after the resume would never be woken.
    const found = storedPauses(change).of("trace", traceId);
    return found && { reason: "paused", message: describePause(found), listedIn: keys.pausedIn(traceId) };
  },
};

/** The pauses as they are at the commit, which this replica's view may lag behind. */
export function storedPauses(change: Change): Pauses {
  const { pauses } = change.world.controls;
  const stored = change.lookUp(keys.pauses, pauses.stored);
  return stored === pauses.stored ? pauses : new Pauses(stored);
}

export function describePause({ kind, name, by, at }: Pause): string {
  const target = kind === "everything" ? kind : `the ${kind} ${quote(name)}`;
  return `${target} was paused by ${quote(by)} at ${new Date(at).toISOString()}`;
}

export function howToResume({ kind, name }: Pick<Pause, "kind" | "name">): string {
  return `end the pause with "reach resume ${kind === "everything" ? "--everything" : `--${kind} ${shellWord(name)}`}"`;
}
