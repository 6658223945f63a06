// A reply whose status is not a success.
import { STATUS_CODES } from "node:http";
import { retryAfterOf } from "@agent-reach/protocol";
import { excerptOf, gistOf } from "./excerpt.ts";
import type { Answer } from "./exchange.ts";
import { type FailureDetails, HttpFailure } from "./failure.ts";
import { decoded } from "./media.ts";
import type { Scrubber } from "./scrubber.ts";

/** Far past what is shown, so that a secret which begins within that is whole. */
const maxReadBytes = 64 * 1024;
const maxLocationLength = 200;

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
