import type { DoctorFinding } from "@agent-reach/protocol";
import { MeaningService } from "@agent-reach/protocol/meaning";
import { inTime, type Log, type Loops, type Route, route } from "@agent-reach/service-kit";
import { digestBytes } from "@agent-reach/service-kit/words";
import type { Sql } from "@agent-reach/sql";
import type { Directory } from "../directory.ts";
import { examineModel } from "./checkup.ts";
import { compare, patienceMs } from "./compare.ts";
import type { Embedder } from "./embedder.ts";
import { Indexer } from "./indexer.ts";
import { LocalModel } from "./local-model.ts";
import { readEmbeddingSettings } from "./settings.ts";
import { StoredVectors } from "./stored-vectors.ts";

export interface MeaningParts {
  env: NodeJS.ProcessEnv;
  sql: Sql;
  directory: Directory;
  loops: Loops;
  log: Log;
}

export interface Meanings {
  route: Route;
  /** It takes no longer than it is given, and says nothing if no model is set. */
  examine(withinMs: number): Promise<DoctorFinding[]>;
}

/** With a model, this also starts embedding the capabilities of every namespace whose roster is read. */
export async function startMeanings({ env, sql, directory, loops, log }: MeaningParts): Promise<Meanings> {
  const settings = readEmbeddingSettings(env);
  if (!settings)
    return { route: route(MeaningService, { compareMeanings: async () => ({}) }), examine: async () => [] };

  const stored = await StoredVectors.open(sql, settings.model);
  const embedder: Embedder = settings.url
    ? new (await import("./endpoint.ts")).Endpoint(settings)
    : new LocalModel(settings.model, env);
  loops.signal.addEventListener("abort", () => loops.run("closing the embedding model", embedder.close()));
  const indexer = new Indexer(embedder, stored, loops, log);
  directory.onView = (namespace, view) => {
    indexer.shelfOf(namespace).follow(view);
    indexer.wake();
  };

  const comparing = route(MeaningService, {
    async compareMeanings({ query, digests: packed }, { principal: { namespace } }) {
      const digests = unpack(packed);
      if (digests.length === 0) return { hasModel: true };
      const shelf = indexer.shelfOf(namespace);
      shelf.usedAt = performance.now();
      // The router may have read its roster from another replica.
      if (!digests.every((digest) => shelf.vectorOf(digest))) await inTime(directory.view(namespace), patienceMs);
      return { hasModel: true, ...(await compare(query, digests, shelf, indexer)) };
    },
  });
  return { route: comparing, examine: (withinMs) => examineModel(indexer, Math.min(withinMs, patienceMs)) };
}

function unpack(packed: Uint8Array): string[] {
  const all = Buffer.from(packed).toString("latin1");
  return Array.from({ length: all.length / digestBytes }, (_, i) => all.slice(i * digestBytes, (i + 1) * digestBytes));
}
