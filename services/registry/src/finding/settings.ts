import { ReachError } from "@agent-reach/protocol";

export interface EndpointSettings {
  model: string;
  /** Of the embeddings themselves. */
  url: URL;
  apiKey: string | undefined;
}

export type EmbeddingSettings = EndpointSettings | { model: string; url?: undefined };

/** Undefined if no model is set. No message repeats a value, since a key may have been put in the wrong place. */
export function readEmbeddingSettings(env: NodeJS.ProcessEnv): EmbeddingSettings | undefined {
  const model = env.REACH_EMBEDDING_MODEL?.trim();
  const base = env.REACH_EMBEDDING_URL?.trim();
  const apiKey = env.REACH_EMBEDDING_API_KEY?.trim() || undefined;
  if (!base) {
    if (!apiKey) return model ? { model } : undefined;
    throw invalid("REACH_EMBEDDING_API_KEY is set without REACH_EMBEDDING_URL; name the endpoint, or unset the key");
  }
  if (!model)
    throw invalid("REACH_EMBEDDING_URL is set without REACH_EMBEDDING_MODEL; name one of the endpoint's models");
  const url = URL.parse(base);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw invalid("REACH_EMBEDDING_URL must be an http or https URL with no user, such as http://127.0.0.1:11434/v1");
  }
  if (apiKey && !/^[!-~]+$/.test(apiKey)) {
    throw invalid("REACH_EMBEDDING_API_KEY has a space, a line break or a character beyond ASCII; give the key alone");
  }
  url.pathname = url.pathname.replace(/(\/embeddings)?\/*$/, "/embeddings");
  return { model, url, apiKey };
}

function invalid(message: string): ReachError {
  return new ReachError("INVALID_ARGUMENT", message);
}
