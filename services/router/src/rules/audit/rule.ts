import { builtIn } from "@agent-reach/protocol";
import { joinMarks, type Mark, marksInSchema } from "../../audit/marks.ts";
import type { Roster } from "../../fleet/roster.ts";
import type { AskRequest } from "../questions/request.ts";
import type { Rule } from "../rule.ts";

const known = new WeakMap<Roster, Map<string, readonly Mark[] | undefined>>();

/** Puts in the record what its line in the audit log will need, so that no later change of a schema or a policy bares it. */
export const audit: Rule = {
  annotate({ record, world }, { value, retryOf }) {
    record.marks = marksOf(world.roster, record.capability, value);
    if (retryOf?.marks) record.marks = joinMarks(record.marks, retryOf.marks);
    if (retryOf?.markedAbove) record.markedAbove = retryOf.markedAbove;
  },
};

/** Those of its policy and of all its versions, and likewise of its fallback. Undefined if there are none. */
export function marksOf(roster: Roster, capability: string, input: unknown): readonly Mark[] | undefined {
  if (capability === builtIn.ask) return marksOfQuestion(input);
  const byCapability = known.get(roster) ?? new Map<string, readonly Mark[] | undefined>();
  if (byCapability.has(capability)) return byCapability.get(capability);
  const fallback = roster.policies.of(capability)?.breaker?.fallback;
  const names = fallback && "capability" in fallback ? [capability, fallback.capability] : [capability];
  const marks = joinMarks(...names.flatMap((name) => declaredFor(roster, name)));
  const some = marks.length > 0 ? marks : undefined;
  if (roster.knows(capability)) known.set(roster, byCapability.set(capability, some));
  return some;
}

function declaredFor(roster: Roster, capability: string): (readonly Mark[] | undefined)[] {
  const offerings = roster.knows(capability) ? roster.match({ capability }).known : [];
  const schemas = offerings.flatMap(({ offering }) => [offering.input, offering.output]);
  return [roster.policies.of(capability)?.redact, ...schemas.map((schema) => schema?.marks())];
}

/** A question's schema is for its answer, which stands in its output beside who gave it. */
function marksOfQuestion(input: unknown): Mark[] | undefined {
  const marks = marksInSchema(JSON.stringify((input as AskRequest | undefined)?.schema ?? true));
  return marks.length > 0 ? [["defaultJson"], ...marks.map((mark) => ["value", ...mark])] : undefined;
}
