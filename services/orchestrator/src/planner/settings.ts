import { quote, ReachError } from "@agent-reach/protocol";
import { type ModelEndpoint, readModelEndpoint } from "@agent-reach/service-kit";

/** Its URL is that of the chat completions. */
export interface ModelSettings extends ModelEndpoint {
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

  const endpoint = readModelEndpoint(env, "REACH_PLANNER");
  if (!endpoint) {
    if (given("MODEL")) throw invalid("URL", "is not set; give one such as http://127.0.0.1:8080/v1");
    return undefined;
  }
  const { url } = endpoint;
  url.pathname = `${url.pathname.replace(/(\/chat\/completions)?\/*$/, "")}/chat/completions`;
  const timeoutMs = whole("TIMEOUT_MS", defaultTimeoutMs, maxTimeoutMs);
  return { ...endpoint, timeoutMs, maxTokens: whole("MAX_TOKENS", defaultMaxTokens, mostTokens) };
}
