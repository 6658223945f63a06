import { type CallOptions, type Peer, ReachError, type RequestInit, type ResponseOf } from "@agent-reach/protocol";
import { create, type DescMethod } from "@bufbuild/protobuf";
import type { Call, Route } from "./service.ts";

/** Calls a service of this process as a `Channel` would, with no port of its own. */
export function localPeer(routes: Route[]): Peer {
  function invoke<M extends DescMethod>(method: M, request: RequestInit<M>, options: CallOptions): unknown {
    const handler = routes.find(({ service }) => service === method.parent)?.handlers[method.localName];
    if (typeof handler !== "function") throw new ReachError("INTERNAL", `no service here answers ${method}`);
    const call: Call = { principal: options.principal, signal: options.signal ?? new AbortController().signal };
    return handler(create(method.input, request), call);
  }
  const complete = <M extends DescMethod>(method: M, response: unknown): ResponseOf<M> =>
    create<M["output"]>(method.output, response as ResponseOf<M>);
  return {
    unary: async (method, request, options) => complete(method, await invoke(method, request, options)),
    async *stream(method, request, options) {
      for await (const response of invoke(method, request, options) as AsyncIterable<unknown>) {
        yield complete(method, response);
      }
    },
  };
}
