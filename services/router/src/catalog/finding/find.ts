import { ReachError } from "@agent-reach/protocol";
import type { Capability } from "@agent-reach/protocol/registry";
import { entryOf, lexicalScores } from "./lexical.ts";
import { requestTermsOf } from "./terms.ts";

const maxQueryBytes = 8 * 1024;
const maxLimit = 100;
const defaultLimit = 5;

export function checkQuery(query: string): void {
  const bytes = Buffer.byteLength(query);
  if (bytes > maxQueryBytes) {
    const message = `the request is ${bytes} bytes, and the limit is ${maxQueryBytes}`;
    throw new ReachError("TOO_LARGE", `${message}; say what is to be done, and leave out the data`);
  }
  if (query.trim() === "") {
    throw new ReachError("INVALID_ARGUMENT", 'the request has no text; say what you want, as in "track my parcel"');
  }
}

export function find(query: string, limit: number, callable: readonly Capability[]) {
  const scores = lexicalScores(requestTermsOf(query), callable.map(entryOf));
  const matches = callable
    .map((capability, i) => ({ capability, score: scores[i] as number }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
  return { matches: matches.slice(0, Math.min(limit || defaultLimit, maxLimit)) };
}
