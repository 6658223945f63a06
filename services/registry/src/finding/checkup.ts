import type { DoctorFinding } from "@agent-reach/protocol";
import type { Indexer } from "./indexer.ts";

/** For "reach doctor". The model is asked anew, since one that fails between requests goes unnoticed. */
export async function examineModel(indexer: Indexer, patienceMs: number): Promise<DoctorFinding[]> {
  const about = { check: "embedding", subject: "the embedding model" };
  if (await indexer.answers(AbortSignal.timeout(patienceMs))) return [{ ...about, level: "ok", message: "it answers" }];
  const cause = indexer.outage ?? `it gave no answer in ${patienceMs / 1000} s, and may be loading or busy`;
  const nextStep = "check the registry's REACH_EMBEDDING_ settings and its log; it tries the model again by itself";
  return [{ ...about, level: "warning", message: `finding is by words alone: ${cause}`, nextStep }];
}
