import { ReachError } from "@agent-reach/protocol";

export interface ModelEndpoint {
  /** Its query may hold a secret, so like the key it goes in no message. */
  url: URL;
  model: string;
  apiKey: string | undefined;
}

/**
 * An OpenAI-compatible endpoint, from a prefix's `_URL`, `_MODEL` and `_API_KEY`. Undefined if it has no URL.
 * No message repeats a value, since a key may have been put in the wrong place.
 */
export function readModelEndpoint(
  env: NodeJS.ProcessEnv,
  prefix: "REACH_EMBEDDING" | "REACH_PLANNER",
): ModelEndpoint | undefined {
  const [base, model, apiKey] = ["URL", "MODEL", "API_KEY"].map(
    (name) => env[`${prefix}_${name}`]?.trim() || undefined,
  );
  const invalid = (name: string, fault: string): ReachError =>
    new ReachError("INVALID_ARGUMENT", `${prefix}_${name} ${fault}`);
  if (!base) {
    if (!apiKey) return undefined;
    throw invalid("API_KEY", `is set without ${prefix}_URL; name the endpoint, or unset the key`);
  }
  const url = URL.parse(base);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw invalid("URL", "must be an http or https URL with no user, such as http://127.0.0.1:8080/v1");
  }
  if (!model) throw invalid("URL", `is set without ${prefix}_MODEL; name one of the endpoint's models`);
  // An HTTP client would refuse it with an error that quotes it.
  if (apiKey && !/^[!-~]+$/.test(apiKey)) {
    throw invalid("API_KEY", 'has a space or a character beyond ASCII; give the key alone, with no "Bearer"');
  }
  return { url, model, apiKey };
}
