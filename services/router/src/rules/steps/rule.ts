import { builtIn, isBuiltIn, quote, ReachError } from "@agent-reach/protocol";
import type { Rule } from "../rule.ts";

const handlerCalls: Record<string, string> = {
  [builtIn.step]: "task.step inside a handler",
  [builtIn.sleep]: "task.sleep inside a handler",
  [builtIn.callback]: '"confirm" in an action',
};

/** A step is a child that has succeeded by the time that it is stored, and a sleep is one that its clock ends. */
export const steps: Rule = {
  admit(change, { parent, stepResult }) {
    const { capability } = change.record;
    // A question can stand alone: a program that is no handler may have a person settle a tied vote.
    if (!isBuiltIn(capability) || capability === builtIn.ask) return;
    if (!parent) {
      const message = `${quote(capability)} is built in, and exists only as the child of a running task`;
      throw new ReachError("INVALID_ARGUMENT", `${message}; use ${handlerCalls[capability]}`);
    }
    if (stepResult !== undefined) change.foregone ??= { state: "succeeded", output: stepResult };
  },

  gate({ record: { capability, createdAt, delayMs = 0 }, world }) {
    if (capability !== builtIn.sleep) return undefined;
    const until = createdAt + delayMs;
    if (world.now >= until) return { state: "succeeded", output: "null" };
    return { reason: "sleep", message: `it is a sleep of ${delayMs} ms`, until };
  },
};
