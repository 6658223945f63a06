import { isPacked, quote, ReachError } from "@agent-reach/protocol";
import type { Offering } from "../../fleet/card.ts";
import { failure } from "../../task/failures.ts";
import type { TaskRecord } from "../../task/record.ts";
import type { Rule } from "../rule.ts";

/**
 * Schemas belong to a version. Versions that refuse an input drop out of its selector, so a new one breaks no caller.
 * A payload that names blobs is never opened here: the agent's SDK checks it.
 */
export const schemas: Rule = {
  admit({ record, world }, { input, value, retryOf }) {
    if (isPacked(input)) return;
    // A run that is retried keeps its version. If it never had one, the orchestrator checks its input.
    if (retryOf && world.roster.policies.workflows.has(record.capability)) return;
    const judges = world.roster.judgesOf(record, world.now - world.limits.leaseMs);
    let refusal: string | undefined;
    let accepted = false;
    for (const offering of judges) {
      const schema = offering.input;
      if (schema && record.selector?.refusedBy?.includes(schema.digest)) continue;
      const problem = schema && !record.acceptedBy?.includes(schema.digest) ? schema.check(value, "input") : undefined;
      if (schema && problem) {
        refusal ??= `${nameOf(offering)} refuses the input: ${problem}`;
        exclude(record, schema.digest);
      } else {
        accepted = true;
        if (schema) record.acceptedBy = [...new Set(record.acceptedBy).add(schema.digest)];
      }
    }
    if (refusal && !accepted) {
      // A name that a shell would read as more than a word is not put in a command.
      const name = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_./:@-]*$/u.test(record.capability) ? record.capability : "NAME";
      throw new ReachError("INVALID_INPUT", `${refusal}; "reach capabilities ${name}" shows the schema`);
    }
  },

  // A version that came after the submit has not yet been asked.
  gateClaim({ record }, { input: schema }, input) {
    if (!schema || record.acceptedBy?.includes(schema.digest) || isPacked(input)) return true;
    if (!schema.check(JSON.parse(input), "input")) return true;
    exclude(record, schema.digest);
    return false;
  },

  settleAttempt(_change, verdict) {
    const { ending } = verdict;
    if (ending.outcome !== "succeeded" || !ending.offering?.output || isPacked(ending.output)) return verdict;
    const problem = ending.offering.output.check(ending.value, "output");
    if (!problem) return verdict;
    const message = `${nameOf(ending.offering)} gave an output that its own schema refuses: ${problem}`;
    return { ending: { outcome: "failed", error: failure("INVALID_OUTPUT", message, false) }, again: false };
  },
};

function nameOf({ capability, version }: Offering): string {
  return `${quote(capability)} ${version}`;
}

function exclude(record: TaskRecord, digest: string): void {
  record.selector = { ...record.selector, refusedBy: [...(record.selector?.refusedBy ?? []), digest].sort() };
}
