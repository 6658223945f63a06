import type { Limits, Peer, Principal } from "@agent-reach/protocol";
import { BlobService } from "@agent-reach/protocol/blob";
import { type Call, type Route, shedDeadBuffers } from "@agent-reach/service-kit";
import type { DescMethod, DescService, Message } from "@bufbuild/protobuf";

/** Answers another service's calls by making them, with the verified principal, so that users need one address. */
export function passOn(
  service: DescService,
  peer: Peer,
  verify: (principal: Principal) => Promise<Principal>,
  limits: Limits,
): Route {
  const unary =
    (method: DescMethod) =>
    async (request: Message, { principal, signal }: Call) => {
      if (service === BlobService) shedDeadBuffers();
      return peer.unary(method, request, {
        principal: await verify(principal),
        signal,
        timeoutMs: limits.requestTimeoutMs,
      });
    };
  const stream = (method: DescMethod) =>
    async function* (request: Message, { principal, signal }: Call) {
      for await (const response of peer.stream(method, request, { principal: await verify(principal), signal })) {
        // What a handler may see through its task, it sees only while its attempt lasts.
        if (principal.grant) await verify(principal);
        yield response;
      }
    };
  const handlers = service.methods.map((method) => [
    method.localName,
    (method.methodKind === "unary" ? unary : stream)(method),
  ]);
  return { service, handlers: Object.fromEntries(handlers) };
}
