// One of A2A's operations, in JSON, whichever binding brought it.
import { A2A_PROTOCOL_VERSION } from "@a2a-js/sdk";
import {
  A2A_ERROR_CODE,
  ContentTypeNotSupportedError,
  JsonRpcRequestMalformedError,
  RequestMalformedError,
  VersionNotSupportedError,
} from "@a2a-js/sdk/errors";
import { JsonRpcTransportHandler, ServerCallContext } from "@a2a-js/sdk/server";
import { hasReason, isObject, quote } from "@agent-reach/protocol";
import { isWirePart } from "../parts.ts";
import { endpoint } from "./endpoint.ts";
import type { Visit } from "./visit.ts";

/** A request, as far as a binding needs it. */
export interface Incoming {
  visit: Visit;
  /** Of the capability's endpoint. */
  url: string;
  method: string;
  /** What follows the endpoint's own path. */
  path: string;
  query: Record<string, string>;
  version: string | undefined;
  contentType: string | undefined;
  /** The body as JSON text. It throws `INVALID_ARGUMENT` if that is not JSON. */
  readBody(): Promise<string>;
}

export type Outcome = { result: unknown } | { results: AsyncGenerator<unknown, void> };

/** The request's own `Content-Type`, as against that of a part. */
export class NotJsonError extends ContentTypeNotSupportedError {
  override name = "ContentTypeNotSupportedError";
}

export async function readBody({ contentType, readBody }: Incoming): Promise<unknown> {
  if (contentType && !/^application\/(a2a\+)?json\s*(;|$)/i.test(contentType)) {
    throw new NotJsonError(`the Content-Type is ${quote(contentType)}; send application/json`);
  }
  try {
    return JSON.parse(await readBody());
  } catch (error) {
    if (!hasReason(error, "INVALID_ARGUMENT")) throw error;
    throw new JsonRpcRequestMalformedError({ message: error.message, envelopeCode: A2A_ERROR_CODE.PARSE_ERROR });
  }
}

/** It throws what the endpoint threw. */
export async function perform({ visit, url, version }: Incoming, method: string, params: unknown): Promise<Outcome> {
  checkVersion(version);
  checkParts(params);
  let failure: unknown;
  const transport = new JsonRpcTransportHandler(
    endpoint(visit, url, (error) => {
      failure = error;
      throw error;
    }),
  );
  const reply = await transport.handle({ jsonrpc: "2.0", method, params }, new ServerCallContext());
  if (Symbol.asyncIterator in reply) return { results: resultsOf(reply) };
  if (failure) throw failure;
  if (!("error" in reply)) return { result: reply.result };
  if ((reply.error as { code: number }).code !== A2A_ERROR_CODE.METHOD_NOT_FOUND) {
    throw new RequestMalformedError(`the parameters do not have the form that ${method} takes`);
  }
  const message = `there is no method ${quote(method)}; A2A ${A2A_PROTOCOL_VERSION} has names such as "SendMessage"`;
  throw new JsonRpcRequestMalformedError({ message, envelopeCode: A2A_ERROR_CODE.METHOD_NOT_FOUND });
}

async function* resultsOf(replies: AsyncIterable<{ result?: unknown }>): AsyncGenerator<unknown, void> {
  for await (const { result } of replies) yield result;
}

/** Before the SDK reads them: it would keep one member of several, and make text or bytes of any value. */
function checkParts(params: unknown): void {
  const parts = isObject(params) && isObject(params.message) ? params.message.parts : undefined;
  const at = Array.isArray(parts) ? parts.findIndex((part) => !isWirePart(part)) : -1;
  if (at < 0) return;
  throw new RequestMalformedError(
    `message.parts[${at}] must have exactly one of "text" (a string), "data" (not null), "raw" (base64) and "url"`,
  );
}

function checkVersion(version: string | undefined): void {
  if (version?.split(".", 2).join(".") === A2A_PROTOCOL_VERSION) return;
  const asked = version ? `asks for A2A ${quote(version)}` : "names no version, which means A2A 0.3";
  throw new VersionNotSupportedError(`the request ${asked}; send the header "A2A-Version: ${A2A_PROTOCOL_VERSION}"`);
}
