import { hasReason, isBuiltIn } from "@agent-reach/protocol";
import type { Inquiry } from "../../callers/inquiries.ts";
import type { Lookup } from "../../history/lookup.ts";
import { heritageOf } from "../../task/heritage.ts";
import { type Gist, gistOf } from "./gist.ts";
import { areSame } from "./likeness.ts";
import { since } from "./path.ts";
import { allowedRepeats } from "./rule.ts";

interface Visit {
  contextId: string | undefined;
  gist: Gist;
}

/** The thousands of children of one task have the same ancestors, whose inputs are read once in this time. */
const sharedMs = 1000;
const recentVisits = new WeakMap<Lookup, Map<string, Promise<Visit | undefined>>>();

/** Finds the ancestors that were given the same work. It reads only if the chain has enough of them to make a loop. */
export const findRepeats: Inquiry = (submission, draft, _spec, { lookup, roster }) => {
  const above = submission.parent?.task?.record;
  const chain = above ? heritageOf(above).chain : draft.chain;
  if (!chain || isBuiltIn(draft.capability) || submission.failure) return undefined;
  const earlier = since(chain, ({ caught }) => caught === "approved").filter(
    ({ capability }) => capability === draft.capability,
  );
  if (earlier.length < allowedRepeats) return undefined;
  return Promise.all(earlier.map(({ id }) => visitOf(lookup, id))).then((visits) => {
    const gist = gistOf(submission.input, draft.createdAt);
    const similarity = roster.policies.of(draft.capability)?.loops?.similarity;
    const isRepeated = (visit: Visit | undefined): boolean =>
      visit !== undefined && visit.contextId === draft.contextId && areSame(gist, visit.gist, similarity);
    submission.repeats = earlier.filter((_, at) => isRepeated(visits[at])).map(({ id }) => id);
  });
};

function visitOf(lookup: Lookup, id: string): Promise<Visit | undefined> {
  const visits = recentVisits.get(lookup) ?? new Map<string, Promise<Visit | undefined>>();
  recentVisits.set(lookup, visits);
  let visit = visits.get(id);
  if (!visit) {
    visit = readVisit(lookup, id);
    visits.set(id, visit);
    setTimeout(() => visits.delete(id), sharedMs).unref();
  }
  return visit;
}

/** Work goes on while history is away, with the hop limit to stop what is then missed. */
async function readVisit(lookup: Lookup, id: string): Promise<Visit | undefined> {
  try {
    const { record, input } = (await lookup.find(id, { input: true })).task;
    return { contextId: record.contextId, gist: gistOf(input as string, record.createdAt) };
  } catch (error) {
    if (hasReason(error, "NOT_FOUND") || hasReason(error, "UNAVAILABLE")) return undefined;
    throw error;
  }
}
