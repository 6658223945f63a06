import { type ModelEndpoint, readModelEndpoint } from "@agent-reach/service-kit";

/** An endpoint's URL is that of the embeddings themselves. */
export type EmbeddingSettings = ModelEndpoint | { model: string; url?: undefined };

/** Undefined if no model is set. */
export function readEmbeddingSettings(env: NodeJS.ProcessEnv): EmbeddingSettings | undefined {
  const endpoint = readModelEndpoint(env, "REACH_EMBEDDING");
  if (endpoint) {
    endpoint.url.pathname = endpoint.url.pathname.replace(/(\/embeddings)?\/*$/, "/embeddings");
    return endpoint;
  }
  const model = env.REACH_EMBEDDING_MODEL?.trim();
  return model ? { model } : undefined;
}
