// JSON-RPC and REST: how each names an operation, and wraps its results and errors.
import { formatSSEErrorEvent, formatSSEEvent } from "@a2a-js/sdk";
import {
  A2A_ERROR_CODE,
  A2AError,
  ERROR_INFO_TYPE,
  JsonRpcRequestMalformedError,
  RequestMalformedError,
  restStatusFor,
  toJsonRpcError,
  toRestErrorBody,
} from "@a2a-js/sdk/errors";
import { isObject, quote, ReachError, type Reason } from "@agent-reach/protocol";
import { type Incoming, NotJsonError, perform, readBody } from "./operation.ts";

export type Reply = { status: number; body: unknown } | { events: AsyncGenerator<string, void> };

/** What a client may be told of an error that is not A2A's, and with which status. */
export type Disclose = (error: unknown) => { error: ReachError; status: number };

interface Binding {
  read(): Promise<[method: string, params: unknown]>;
  wrap(result: unknown): unknown;
  refuse(error: A2AError): { status: number; body: unknown };
  /** For a failure of the mesh that A2A has no error for. */
  fail(status: number, message: string, details: object[]): unknown;
}

const malformed: readonly Reason[] = ["INVALID_ARGUMENT", "INVALID_INPUT", "TOO_LARGE"];
/** JSON-RPC leaves it to servers, and A2A begins its own just below. */
const serverErrorCode = -32000;
const statusNames: Record<number, string> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  500: "INTERNAL",
  503: "UNAVAILABLE",
};

const restRoutes: [request: RegExp, method: string][] = [
  [/^POST \/message:send$/, "SendMessage"],
  [/^POST \/message:stream$/, "SendStreamingMessage"],
  [/^GET \/tasks$/, "ListTasks"],
  [/^(?:GET|POST) \/tasks\/([^/]+):subscribe$/, "SubscribeToTask"],
  [/^POST \/tasks\/([^/]+):cancel$/, "CancelTask"],
  [/^GET \/tasks\/([^/]+)$/, "GetTask"],
  [/^\w+ \/tasks\/([^/]+)\/pushNotificationConfigs(?:\/[^/]+)?$/, "ListTaskPushNotificationConfigs"],
  [/^GET \/extendedAgentCard$/, "GetExtendedAgentCard"],
];

/** A stream begins only once its first event is there, so that a refusal is an ordinary reply. */
export async function reply(incoming: Incoming, disclose: Disclose): Promise<Reply> {
  const binding = incoming.path === "" && incoming.method === "POST" ? jsonRpc(incoming) : rest(incoming);

  function refusal(thrown: unknown): { status: number; body: unknown } {
    if (thrown instanceof A2AError) return binding.refuse(thrown);
    const { error, status } = disclose(thrown);
    const { reason, message, retryable } = error;
    if (malformed.includes(reason)) return binding.refuse(new RequestMalformedError({ message, metadata: { reason } }));
    const info = { "@type": ERROR_INFO_TYPE, reason, domain: "agent-reach", metadata: { retryable: `${retryable}` } };
    return { status, body: binding.fail(status, message, [info]) };
  }

  async function* events(first: unknown, results: AsyncGenerator<unknown, void>): AsyncGenerator<string, void> {
    try {
      yield formatSSEEvent(binding.wrap(first));
      for await (const result of results) yield formatSSEEvent(binding.wrap(result));
    } catch (error) {
      yield formatSSEErrorEvent(refusal(error).body);
    }
  }

  try {
    const outcome = await perform(incoming, ...(await binding.read()));
    if ("result" in outcome) return { status: 200, body: binding.wrap(outcome.result) };
    return { events: events((await outcome.results.next()).value, outcome.results) };
  } catch (error) {
    return refusal(error);
  }
}

function jsonRpc(incoming: Incoming): Binding {
  let id: unknown = null;
  return {
    async read() {
      const request = await readBody(incoming);
      const { jsonrpc, id: given = null, method, params = {} } = isObject(request) ? request : ({} as never);
      if (typeof given === "string" || typeof given === "number") id = given;
      if (jsonrpc === "2.0" && typeof method === "string" && method !== "" && id === given) return [method, params];
      const message = 'the body must be one JSON-RPC request: {"jsonrpc":"2.0","id":1,"method":"...","params":{...}}';
      throw new JsonRpcRequestMalformedError({ message, envelopeCode: A2A_ERROR_CODE.INVALID_REQUEST });
    },
    wrap: (result) => ({ jsonrpc: "2.0", id, result }),
    refuse: (error) => ({ status: 200, body: { jsonrpc: "2.0", id, error: toJsonRpcError(error) } }),
    fail(status, message, data) {
      const code = status >= 500 ? A2A_ERROR_CODE.INTERNAL_ERROR : serverErrorCode;
      return { jsonrpc: "2.0", id, error: { code, message, data } };
    },
  };
}

/** The SDK offers REST only through Express, so each route is read as the JSON-RPC call that it stands for. */
function rest(incoming: Incoming): Binding {
  return {
    async read() {
      const line = `${incoming.method} ${incoming.path}`;
      const [pattern, method] = restRoutes.find(([request]) => request.test(line)) ?? [];
      if (!pattern || !method) throw new ReachError("NOT_FOUND", `A2A has no route ${quote(line)}`);
      const id = pattern.exec(line)?.[1];
      if (method.startsWith("Send")) return [method, await readBody(incoming)];
      const { includeArtifacts, status, ...query } = incoming.query;
      const state = status && /^\d+$/.test(status) ? Number(status) : status || undefined;
      return [method, { ...query, id, status: state, includeArtifacts: includeArtifacts === "true" }];
    },
    wrap: (result) => result,
    refuse(error) {
      const status = error instanceof NotJsonError ? 415 : restStatusFor(error);
      return { status, body: toRestErrorBody(error, status) };
    },
    fail: (code, message, details) => ({
      error: { code, status: statusNames[code] ?? "FAILED_PRECONDITION", message, details },
    }),
  };
}
