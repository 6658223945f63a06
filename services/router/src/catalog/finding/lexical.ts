import type { Capability } from "@agent-reach/protocol/registry";
import { textsOf } from "@agent-reach/service-kit/words";
import { termsOf } from "./terms.ts";

const k1 = 1.2;
const b = 0.75;

export interface Entry {
  counts: Map<string, number>;
  length: number;
}

const entries = new WeakMap<Capability, Entry>();

export function entryOf(capability: Capability): Entry {
  let entry = entries.get(capability);
  if (!entry) {
    const { name, description, examples } = textsOf(capability);
    const { terms, length } = termsOf([name, description, ...examples].join("\n"));
    entry = { counts: new Map(), length };
    for (const term of terms) entry.counts.set(term, (entry.counts.get(term) ?? 0) + 1);
    entries.set(capability, entry);
  }
  return entry;
}

/** BM25, as a share of the most that the request could give. */
export function lexicalScores(request: ReadonlyMap<string, number>, all: readonly Entry[]): Float64Array {
  const scores = new Float64Array(all.length);
  const usual = all.reduce((sum, { length }) => sum + length, 1) / all.length;
  let most = 0;
  for (const [term, weight] of request) {
    const counts = all.map((entry) => entry.counts.get(term) ?? 0);
    const holders = counts.filter(Boolean).length;
    const worth = weight * Math.log(1 + (all.length + 1) / Math.max(holders, 1));
    most += worth;
    for (const [i, count] of counts.entries()) {
      const norm = k1 * (1 - b + (b * (all[i] as Entry).length) / usual);
      scores[i] = (scores[i] as number) + (worth * count) / (count + norm);
    }
  }
  return scores.map((score) => score && score / most);
}
