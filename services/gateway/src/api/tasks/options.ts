// What a request's headers say of its task, and of how it wants to be answered.
import { isObject, messageOf, quote, ReachError, type TraceContext, traceContextOf } from "@agent-reach/protocol";
import type { TaskOptions } from "@agent-reach/sdk";
import { accepts } from "hono/accepts";
import { headerText, percentDecoded } from "../../headers.ts";
import type { RequestContext } from "../../parts.ts";
import { taskOptions } from "../shapes.ts";

export const mediaTypes = {
  json: "application/json",
  events: "text/event-stream",
  file: "application/octet-stream",
} as const;

const maxWaitSeconds = 24 * 60 * 60;

/** Only their names are checked here. The SDK checks their values. */
export function optionsOf(context: RequestContext): TaskOptions {
  const options = readOptions(context);
  const unknown = Object.keys(options).find((option) => !Object.hasOwn(taskOptions, option));
  if (unknown !== undefined) {
    const known = Object.keys(taskOptions).join(", ");
    throw new ReachError("INVALID_ARGUMENT", `Reach-Options has no option ${quote(unknown)}; it has ${known}`);
  }
  options.traceContext = spanOf(context);
  const key = idempotencyKeyOf(context);
  if (key === undefined) return options;
  if ((options.idempotencyKey ?? key) === key) return { ...options, idempotencyKey: key };
  throw new ReachError("INVALID_ARGUMENT", "Idempotency-Key and Reach-Options give two different keys; give one");
}

function readOptions(context: RequestContext): Record<string, unknown> {
  const text =
    headerText(context, "Reach-Options", "percent-encode the whole JSON, as encodeURIComponent does") || "{}";
  // No JSON begins so.
  const json = text.startsWith("%") ? percentDecoded("Reach-Options", text) : text;
  const advice = 'give an object, such as {"priority":"high"}';
  let options: unknown;
  try {
    options = JSON.parse(json);
  } catch (error) {
    throw new ReachError("INVALID_ARGUMENT", `Reach-Options is not JSON (${messageOf(error)}); ${advice}`);
  }
  if (isObject(options)) return options;
  throw new ReachError("INVALID_ARGUMENT", `Reach-Options is ${quote(json)}; ${advice}`);
}

/** Null and not undefined: in `startMesh()` the process may have an active span, which is no caller's. */
export function spanOf({ req }: RequestContext): TraceContext | null {
  return traceContextOf({ traceparent: req.header("traceparent"), tracestate: req.header("tracestate") }) ?? null;
}

/** The IETF's draft puts it in quotes, and most clients do not. Both name the same key. */
export function idempotencyKeyOf(context: RequestContext): string | undefined {
  const text = headerText(context, "Idempotency-Key", "use ASCII");
  return /^"((?:[^"\\]|\\["\\])*)"$/.exec(text ?? "")?.[1]?.replace(/\\(.)/g, "$1") ?? text;
}

/** How long it will wait for an outcome, by RFC 7240. Undefined for as long as it takes. */
export function patienceOf(context: RequestContext): number | undefined {
  const preferences = (context.req.header("prefer") ?? "").split(",").map((one) => one.replace(/;.*/, "").trim());
  const wait = preferences.find((one) => /^wait\s*(=|$)/i.test(one));
  if (wait === undefined) return preferences.some((one) => /^respond-async$/i.test(one)) ? 0 : undefined;
  const seconds = Number(/=\s*("?)(\d+(?:\.\d+)?)\1$/.exec(wait)?.[2]);
  if (seconds <= maxWaitSeconds) return seconds * 1000;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `Prefer has ${quote(wait)}; give up to ${maxWaitSeconds} seconds, as in wait=30`,
  );
}

export function wants(context: RequestContext, type: "events" | "file"): boolean {
  const { json } = mediaTypes;
  return accepts(context, { header: "Accept", supports: [json, mediaTypes[type]], default: json }) !== json;
}

export function lastEventIdOf(context: RequestContext): number | undefined {
  const given = context.req.header("last-event-id");
  if (!given) return undefined;
  if (/^\d+$/.test(given) && Number.isSafeInteger(Number(given))) return Number(given);
  throw new ReachError(
    "INVALID_ARGUMENT",
    `Last-Event-ID is ${quote(given)}; give the id of an event, which is a number`,
  );
}
