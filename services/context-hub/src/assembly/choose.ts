import { quote, ReachError } from "@agent-reach/protocol";
import { background, type Claim } from "./claims.ts";
import { Prompt, type ReadBlocks } from "./prompt.ts";

/** Of the room for background, what summaries may take before any entry is made whole. */
const briefShare = 2 / 3;

/** Spends the budget on claims, which come strongest first. There is at least one. */
export async function choose(claims: readonly Claim[], maxTokens: number, read: ReadBlocks): Promise<Prompt> {
  const all = new Prompt(maxTokens, read);
  if (await all.fitAll(claims)) return all;

  const prompt = new Prompt(maxTokens, read);
  const strongest = claims[0] as Claim;
  await prompt.offer([strongest], "brief");
  if (!prompt.shows(strongest)) await prompt.offer([strongest], "whole");
  if (!prompt.shows(strongest)) throw await tooSmall(maxTokens, strongest, read);

  const leading = claims.filter(({ section }) => section !== background);
  const rest = claims.slice(leading.length);
  const askedFor = rest.filter(({ distance }) => distance === 0);
  const bestMatch = rest.filter(({ distance, relevance }) => distance > 0 && relevance > 0).slice(0, 1);
  for (const group of [leading, [...askedFor, ...bestMatch]]) {
    await prompt.offer(group, "brief");
    await prompt.offer(group, "whole");
  }
  for (const share of [briefShare, 1]) {
    await prompt.offer(rest, "brief", share);
    const shown = rest.filter((claim) => prompt.shows(claim));
    await prompt.offer(shown, "whole");
  }
  return prompt;
}

async function tooSmall(maxTokens: number, strongest: Claim, read: ReadBlocks): Promise<ReachError> {
  let least = Number.POSITIVE_INFINITY;
  for (const length of ["brief", "whole"] as const) {
    for (const { tokens } of await read([strongest], length, least)) least = Math.min(least, tokens);
  }
  return new ReachError(
    "INVALID_ARGUMENT",
    `a budget of ${maxTokens} is too small for even the shortest form of the entry ${quote(strongest.id)}, ` +
      `which comes first; allow at least ${least} tokens`,
  );
}
