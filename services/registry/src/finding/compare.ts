import { messageOf } from "@agent-reach/protocol";
import { inTime } from "@agent-reach/service-kit";
import { mapInTurns } from "@agent-reach/service-kit/words";
import type { Indexer } from "./indexer.ts";
import { nearnessTo } from "./nearness.ts";
import type { Shelf } from "./shelf.ts";

/** How long a request waits for the model in all. */
export const patienceMs = 3_000;
/** It waits for vectors only if so few are missing that they may come in time. */
const maxAwaited = 256;

export interface Comparison {
  nearness: number[];
  warning: string;
}

const without = (why: string): Comparison => ({ nearness: [], warning: `ranked by words alone, since ${why}` });

/** What the model can say in time. A warning counts only the capabilities that were asked about. */
export async function compare(
  query: string,
  digests: readonly string[],
  shelf: Shelf,
  indexer: Indexer,
): Promise<Comparison> {
  const deadline = performance.now() + patienceMs;
  const signal = AbortSignal.timeout(patienceMs);
  await indexer.until(() => indexer.model !== undefined && !indexer.outage, signal);
  const { model, outage } = indexer;
  if (!model || outage) return without(outage ?? "the embedding model is still loading");

  const missing = digests.filter((digest) => !shelf.vectorOf(digest));
  const settled = (digest: string): boolean => shelf.vectorOf(digest) !== undefined || shelf.hasFailedOn(digest);
  const embedding = model.requests.of(shelf.namespace, query);
  if (!embedding) return without("the embedding model has too many requests waiting");
  let failure: string | undefined;
  embedding.catch((error) => {
    failure = messageOf(error);
    indexer.doubt();
  });
  const [request] = await Promise.all([
    inTime(embedding, Math.max(1, deadline - performance.now())).catch(() => undefined),
    indexer.until(() => missing.length > maxAwaited || missing.every(settled), signal),
  ]);
  if (!request) return without(failure ?? `the embedding model took over ${patienceMs / 1000} s`);
  if (model !== indexer.model) return without("the embedding model has just been replaced");

  const vectors = digests.map((digest) => shelf.vectorOf(digest));
  const lacking = vectors.filter((vector) => !vector).length;
  const why = missing.some((digest) => shelf.hasFailedOn(digest))
    ? "the embedding model failed on their texts; see the registry's log"
    : "their vectors are still being made";
  if (lacking === digests.length) return without(why.replace("their", "the capabilities'"));
  const nearnessOf = nearnessTo(request, model.decoys);
  return {
    nearness: await mapInTurns(vectors, (vector) => (vector && nearnessOf ? nearnessOf(vector) : Number.NaN)),
    warning: lacking > 0 ? `${lacking} of ${digests.length} capabilities are ranked by words alone, since ${why}` : "",
  };
}
