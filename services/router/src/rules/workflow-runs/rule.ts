import { keys } from "../../keys.ts";
import type { Rule } from "../rule.ts";

/**
 * A run outlives its workflow's removal, and orchestrators store nothing, so the store lists the workflows that may
 * have runs. It is a gate that holds nothing, since a task may also come to a workflow as a fallback, after its admit.
 */
export const workflowRuns: Rule = {
  gate({ record: { capability }, world, writes }) {
    if (world.roster.policies.workflows.has(capability)) {
      writes.push({ op: "add", index: keys.runningWorkflows, member: capability, score: 0 });
    }
    return undefined;
  },
};
