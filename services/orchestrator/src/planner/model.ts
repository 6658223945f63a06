// One exchange with an OpenAI-compatible endpoint. Whatever leaves this file has had the secrets taken out.
import { unescape as percentDecoded } from "node:querystring";
import { askedWaitOf, type PlanFailure, ReachError, shortened } from "@agent-reach/protocol";
import { RetryAfterError } from "@agent-reach/sdk";
import { planFailure } from "./failures.ts";
import type { ModelSettings } from "./settings.ts";

export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}

export interface Question {
  messages: readonly Message[];
  /** Of the reply, for an endpoint that can hold a model to one. */
  schema: object;
  maxTokens: number;
  /** A budget rests on `maxTokens`, so no request may go without it. */
  budgeted: boolean;
}

export interface Completion {
  text: string;
  /** It reached a limit on its length. */
  cutOff: boolean;
  usage: { inputTokens: number; outputTokens: number };
}

interface Answer {
  status: number;
  /** The wait that it asks for; 0 if none. */
  afterMs: number;
  /** Undefined if it is over the limit. */
  body: string | undefined;
}

/** As far as the endpoint keeps to the API. */
interface Body {
  choices?: { message?: { content?: unknown; refusal?: unknown }; finish_reason?: unknown }[];
  usage?: { prompt_tokens?: unknown; completion_tokens?: unknown };
  error?: { message?: unknown };
}

const maxReplyBytes = 1024 * 1024;
const maxExcerptBytes = 300;
const maxWaitMs = 5 * 60_000;
const bytesPerToken = 4;
/** A shorter one is a stand-in, such as "none", and to blot it out would garble plans. */
const leastSecretLength = 8;

export const rateLimited = "the model's endpoint answered 429";

export async function complete(settings: ModelSettings, question: Question, signal: AbortSignal): Promise<Completion> {
  const { messages, schema, maxTokens, budgeted } = question;
  const bare = { model: settings.model, messages };
  const formatted = { ...bare, response_format: { type: "json_schema", json_schema: { name: "plan", schema } } };
  const tuning = { temperature: 0, max_tokens: maxTokens };
  // As the models that refuse `max_tokens` call it.
  const cap = budgeted ? { max_completion_tokens: maxTokens } : {};
  // Some endpoints have no schemas, and some models refuse the tuning. They say so at once, and charge nothing.
  let answer = await post(settings, { ...formatted, ...tuning }, signal);
  for (const plainer of [
    { ...bare, ...tuning },
    { ...formatted, ...cap },
    { ...bare, ...cap },
  ]) {
    if (answer.status === 400 || answer.status === 422) answer = await post(settings, plainer, signal);
  }
  if (answer.status !== 200) throw failureOf(answer, settings);

  const asked = estimate(messages.map(({ content }) => content).join(""));
  if (answer.body === undefined)
    return { text: "", cutOff: true, usage: { inputTokens: asked, outputTokens: maxTokens } };
  const { choices, usage } = parsed(answer.body);
  const { message, finish_reason: finish } = choices?.[0] ?? {};
  if (!message) throw noCompletion(answer, settings);
  const text = withoutSecrets(textOf(message.content ?? message.refusal), settings);
  return {
    text,
    cutOff: finish === "length",
    // A budget must hold also where the endpoint counts nothing.
    usage: {
      inputTokens: countOr(usage?.prompt_tokens, asked),
      outputTokens: countOr(usage?.completion_tokens, estimate(text)),
    },
  };
}

async function post({ url, apiKey, timeoutMs }: ModelSettings, request: object, signal: AbortSignal): Promise<Answer> {
  const deadline = AbortSignal.timeout(timeoutMs);
  try {
    const response = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
      body: JSON.stringify(request),
      redirect: "manual",
      signal: AbortSignal.any([signal, deadline]),
    });
    const afterMs = askedWaitOf(Object.fromEntries(response.headers)) ?? 0;
    return { status: response.status, afterMs, body: await bodyOf(response) };
  } catch (error) {
    signal.throwIfAborted();
    if (deadline.aborted) throw passing(`the model gave no answer in ${timeoutMs} ms (REACH_PLANNER_TIMEOUT_MS)`);
    // Its message would tell callers the operator's address.
    const code = (error as { cause?: { code?: string } }).cause?.code ?? "no connection";
    throw passing(`the model's endpoint cannot be reached (${code}); check REACH_PLANNER_URL`);
  }
}

async function bodyOf({ body }: Response): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > maxReplyBytes) return undefined;
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

function failureOf(answer: Answer, settings: ModelSettings): Error {
  const { status, afterMs, body } = answer;
  const answered = `the model's endpoint answered ${status}`;
  // Such an answer tends to quote a part of the key.
  if (status === 401 || status === 403) return planFailure("MODEL_FAILED", `${answered}; check REACH_PLANNER_API_KEY`);
  const said = `${answered}${excerptOf(answer, settings)}`;
  if (status === 408 || status >= 500) return passing(said);
  if (status !== 429) return planFailure("MODEL_FAILED", `${said}; check REACH_PLANNER_URL and REACH_PLANNER_MODEL`);
  // OpenAI's 429 for an empty account, which no wait will fill.
  if (body?.includes("insufficient_quota")) return planFailure("MODEL_FAILED", said);
  if (afterMs <= maxWaitMs) return new RetryAfterError({ afterMs, message: said });
  return planFailure(
    "MODEL_FAILED",
    `${said}; it asks for a wait of ${Math.ceil(afterMs / 1000)} s, so ask again then`,
  );
}

function noCompletion(answer: Answer, settings: ModelSettings): Error {
  const advice = 'check REACH_PLANNER_URL, which usually ends in "/v1"';
  const message = `the model's endpoint gave no chat completion${excerptOf(answer, settings)}; ${advice}`;
  // A busy API may answer 200 with an error or with nothing, but a web page will be the same the next time.
  return /^\s*(\{|$)/.test(answer.body ?? "") ? passing(message) : planFailure("MODEL_FAILED", message);
}

/** The task's next attempt asks again. */
function passing(message: string): ReachError {
  return new ReachError("UNAVAILABLE", message, { code: "MODEL_FAILED" satisfies PlanFailure });
}

/** Only the API's own message, since a proxy's page may echo the request's headers in any spelling. */
function excerptOf({ body = "" }: Answer, settings: ModelSettings): string {
  const { error } = parsed(body);
  const message = error?.message ?? error;
  return typeof message === "string" ? `: ${shortened(withoutSecrets(message, settings), maxExcerptBytes)}` : "";
}

function withoutSecrets(text: string, { url, apiKey = "" }: ModelSettings): string {
  // Azure's `api-version` is a date, which a plan may well hold too.
  const inQuery = url.search
    .slice(1)
    .split("&")
    .filter((pair) => !/^[^=]*version=/i.test(pair))
    .map((pair) => pair.slice(pair.indexOf("=") + 1))
    .flatMap((sent) => [sent, percentDecoded(sent), percentDecoded(sent.replaceAll("+", " "))]);
  return [apiKey, ...inQuery]
    .filter(({ length }) => length >= leastSecretLength)
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text);
}

function parsed(body: string): Body {
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return {};
  }
}

/** Some endpoints give the content in parts. */
function textOf(content: unknown): string {
  if (Array.isArray(content)) return content.map((part) => (part?.type === "text" ? textOf(part.text) : "")).join("");
  return typeof content === "string" ? content : "";
}

const estimate = (text: string): number => Math.ceil(Buffer.byteLength(text) / bytesPerToken);

function countOr(given: unknown, otherwise: number): number {
  return Number.isInteger(given) && (given as number) > 0 && (given as number) < 2 ** 31
    ? (given as number)
    : otherwise;
}
