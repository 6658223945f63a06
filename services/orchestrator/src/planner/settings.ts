import { quote, ReachError } from "@agent-reach/protocol";

export interface ModelSettings {
  /** Of its chat completions. It may hold a secret, so like the key it goes in no message. */
  url: URL;
  model: string;
  apiKey: string | undefined;
  timeoutMs: number;
  /** In one reply. */
  maxTokens: number;
}

/** Below an attempt's usual idle timeout. */
const defaultTimeoutMs = 120_000;
const maxTimeoutMs = 240_000;
const defaultMaxTokens = 4096;
const mostTokens = 1_000_000;

/** Undefined if no model is set. */
export function readModelSettings(env: NodeJS.ProcessEnv): ModelSettings | undefined {
  const given = (name: string): string | undefined => env[`REACH_PLANNER_${name}`]?.trim() || undefined;
  const invalid = (name: string, fault: string): ReachError =>
    new ReachError("INVALID_ARGUMENT", `REACH_PLANNER_${name} ${fault}`);
  function whole(name: string, usual: number, most: number): number {
    const text = given(name) ?? String(usual);
    if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
    throw invalid(name, `is ${quote(text)}; give a whole number from 1 to ${most}`);
  }

  const [base, model, apiKey] = [given("URL"), given("MODEL"), given("API_KEY")];
  if (!base && !model) return undefined;
  const url = URL.parse(base ?? "");
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw invalid("URL", `is not ${base ? "an http or https URL" : "set"}; give one such as http://127.0.0.1:8080/v1`);
  }
  if (url.username || url.password) throw invalid("URL", "has a user or a password; use REACH_PLANNER_API_KEY");
  if (!model) throw invalid("MODEL", "is not set; give the name by which the endpoint knows the model");
  // `fetch` would refuse it with an error that quotes it.
  if (apiKey && !/^[!-~]+$/.test(apiKey)) {
    throw invalid("API_KEY", 'holds a space or a character that is not ASCII; give the key alone, with no "Bearer"');
  }
  url.pathname = `${url.pathname.replace(/(\/chat\/completions)?\/*$/, "")}/chat/completions`;
  const timeoutMs = whole("TIMEOUT_MS", defaultTimeoutMs, maxTimeoutMs);
  return { url, model, apiKey, timeoutMs, maxTokens: whole("MAX_TOKENS", defaultMaxTokens, mostTokens) };
}
