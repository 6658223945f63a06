// A reply whose status is not a success.
import { STATUS_CODES } from "node:http";
import { excerptOf, gistOf } from "./excerpt.ts";
import type { Answer } from "./exchange.ts";
import { type FailureDetails, HttpFailure } from "./failure.ts";
import { decoded } from "./media.ts";
import type { Scrubber } from "./scrubber.ts";

/** Far past what is shown, so that a secret which begins within that is whole. */
const maxReadBytes = 64 * 1024;
const maxLocationLength = 200;
/** A wait also holds the action's rate limits, so a target's mistake must not stop them for days. */
const maxRetryAfterMs = 60 * 60_000;

export async function refusalOf(answer: Answer, scrubber: Scrubber): Promise<HttpFailure> {
  const { origin, status, headers } = answer;
  const body = excerptOf(await startOf(answer), scrubber);
  const retryAfterMs = status === 429 || status === 503 ? retryAfterOf(headers) : undefined;
  const details: FailureDetails = {
    status,
    ...(body !== "" && { body }),
    ...(retryAfterMs !== undefined && { retryAfterMs }),
  };
  const said = gistOf(body);
  const moved = headers.location && `, to ${scrubber.text(headers.location, maxLocationLength)}`;
  const message =
    `${origin} answered ${status} ${STATUS_CODES[status] ?? ""}`.trimEnd() + (moved || (said && `: ${said}`));
  const outcome = status >= 500 ? "unknown" : "refused";
  return new HttpFailure(`HTTP_${status}`, message, {
    outcome,
    passing: status >= 500 || retryAfterMs !== undefined,
    details,
  });
}

async function startOf(answer: Answer): Promise<string> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of answer.chunks(maxReadBytes)) chunks.push(chunk);
  } catch (error) {
    // The status says enough, and a body that broke off may end in half of a secret.
    if ((error as HttpFailure).code !== "TOO_LARGE") return "";
  }
  const bytes = Buffer.concat(chunks);
  return decoded(bytes, answer) ?? bytes.toString();
}

export function retryAfterOf(headers: Readonly<Record<string, string>>): number | undefined {
  const given = headers["retry-after"]?.trim() ?? "";
  // A date is by the target's clock, which need not agree with ours. Its oldest form leaves the zone unsaid.
  const untilDate = /^[a-z]{3}/i.test(given)
    ? Date.parse(given.replace(/ \d{4}$/, "$& GMT")) - (Date.parse(headers.date ?? "") || Date.now())
    : Number.NaN;
  const ms = /^\d+(\.\d+)?$/.test(given) ? Math.ceil(Number(given) * 1000) : untilDate;
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(ms, 0), maxRetryAfterMs);
}
