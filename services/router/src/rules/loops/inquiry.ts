import { hasReason, isBuiltIn } from "@agent-reach/protocol";
import type { Inquiry } from "../../callers/inquiries.ts";
import type { Lookup } from "../../history/lookup.ts";
import { heritageOf } from "../../task/heritage.ts";
import { type Gist, gistOf } from "./gist.ts";
import { areSame } from "./likeness.ts";
import { since } from "./path.ts";
import { allowedRepeats } from "./rule.ts";

/** The thousands of children of one task have the same ancestors, whose inputs are read once in this time. */
const sharedMs = 1000;
const recentGists = new WeakMap<Lookup, Map<string, Promise<Gist | undefined>>>();

/** Finds the ancestors that were given the same work. It reads only if the chain has enough of them to make a loop. */
export const findRepeats: Inquiry = (submission, draft, _spec, { lookup, roster }) => {
  const above = submission.parent?.task?.record;
  const chain = above ? heritageOf(above).chain : draft.chain;
  if (!chain || isBuiltIn(draft.capability) || submission.failure) return undefined;
  const earlier = since(chain, ({ caught }) => caught === "approved").filter(
    ({ capability }) => capability === draft.capability,
  );
  if (earlier.length < allowedRepeats) return undefined;
  return Promise.all(earlier.map(({ id }) => sharedGist(lookup, id))).then((gists) => {
    const own = gistOf(submission.input, draft);
    const similarity = roster.policies.of(draft.capability)?.loops?.similarity;
    const isRepeated = (gist: Gist | undefined): boolean => gist !== undefined && areSame(own, gist, similarity);
    submission.repeats = earlier.filter((_, at) => isRepeated(gists[at])).map(({ id }) => id);
  });
};

function sharedGist(lookup: Lookup, id: string): Promise<Gist | undefined> {
  const gists = recentGists.get(lookup) ?? new Map<string, Promise<Gist | undefined>>();
  recentGists.set(lookup, gists);
  let gist = gists.get(id);
  if (!gist) {
    gist = readGist(lookup, id);
    gists.set(id, gist);
    setTimeout(() => gists.delete(id), sharedMs).unref();
  }
  return gist;
}

/** Work goes on while history is away, with the hop limit to stop what is then missed. */
async function readGist(lookup: Lookup, id: string): Promise<Gist | undefined> {
  try {
    const { record, input } = (await lookup.find(id, { input: true })).task;
    return gistOf(input as string, record);
  } catch (error) {
    if (hasReason(error, "NOT_FOUND") || hasReason(error, "UNAVAILABLE")) return undefined;
    throw error;
  }
}
