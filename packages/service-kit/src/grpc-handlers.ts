import { once } from "node:events";
import { messageOf, ReachError, toStatus } from "@agent-reach/protocol";
import { Health } from "@agent-reach/protocol/health";
import type { DescMethod } from "@bufbuild/protobuf";
import type {
  Metadata,
  ServerDuplexStream,
  ServerUnaryCall,
  ServerWritableStream,
  StatusObject,
  sendUnaryData,
  UntypedHandleCall,
} from "@grpc/grpc-js";
import type { Doorkeeper } from "./access/doorkeeper.ts";
import { permissionOf } from "./access/permissions.ts";
import { type Arrival, Visit } from "./access/visit.ts";
import type { Log } from "./log.ts";
import { decoded, requestDecoder } from "./request-decoder.ts";
import { type Call, type Duplex, type Service, serverStopping } from "./service.ts";

type Stream = ServerWritableStream<unknown, unknown> | ServerDuplexStream<unknown, unknown>;

/** Turns handlers into those of grpc-js. Every RPC gets its principal and its error status here. */
export class GrpcHandlers {
  readonly #log: Log;
  readonly #doorkeeper: Doorkeeper;
  readonly #witness: Service["witness"];
  readonly #openStreams = new Set<(error: ReachError) => void>();
  #unanswered = 0;
  /** Set once the server is stopping. */
  #drained: (() => void) | undefined;

  constructor(log: Log, doorkeeper: Doorkeeper, witness: Service["witness"]) {
    this.#doorkeeper = doorkeeper;
    this.#witness = witness;
    this.#log = log;
  }

  adapt(method: DescMethod, handler: unknown): UntypedHandleCall {
    // Fails now, and not at the first call.
    permissionOf(method);
    switch (method.methodKind) {
      case "unary":
        return this.#unary(method, handler as (request: unknown, call: Call) => Promise<unknown>);
      case "server_streaming":
        return this.#serverStream(method, handler as (request: unknown, call: Call) => AsyncIterable<unknown>);
      default:
        return this.#duplex(method, handler as (stream: Duplex<unknown, unknown>, call: Call) => void);
    }
  }

  get draining(): boolean {
    return this.#drained !== undefined;
  }

  /**
   * Refuses new calls but those of gRPC health, and calls `drained` when the others have been answered.
   * GOAWAY leaves open streams alone, so their clients are told to move.
   */
  drain(drained: () => void): void {
    this.#drained = drained;
    for (const end of this.#openStreams) end(serverStopping);
    if (this.#unanswered === 0) drained();
  }

  #unary(method: DescMethod, handler: (request: unknown, call: Call) => Promise<unknown>): UntypedHandleCall {
    return async (call: ServerUnaryCall<unknown, unknown>, respond: sendUnaryData<unknown>) => {
      if (this.draining && method !== Health.method.check) return respond(toStatus(serverStopping));
      const gone = new AbortController();
      const abort = (): void => gone.abort();
      call.once("cancelled", abort);
      this.#unanswered++;
      const visit = this.#visit(method, call);
      try {
        const principal = await visit.admit((why) => gone.abort(why));
        const response = await handler(decoded(call.request), { principal, signal: gone.signal });
        respond(null, response);
        visit.end({ response });
      } catch (thrown) {
        const error = gone.signal.reason instanceof ReachError ? gone.signal.reason : thrown;
        respond(this.#statusOf(method, call.metadata, error, gone.signal));
        visit.end({ error });
      } finally {
        call.off("cancelled", abort);
        if (--this.#unanswered === 0) this.#drained?.();
      }
    };
  }

  #serverStream(
    method: DescMethod,
    handler: (request: unknown, call: Call) => AsyncIterable<unknown>,
  ): UntypedHandleCall {
    return (stream: ServerWritableStream<unknown, unknown>) =>
      this.#open(method, stream, async (call, end) => {
        const { signal } = call;
        for await (const response of handler(decoded(stream.request), call)) {
          if (signal.aborted) return;
          if (!stream.write(response)) await once(stream, "drain", { signal });
        }
        end();
      });
  }

  #duplex(method: DescMethod, handler: (stream: Duplex<unknown, unknown>, call: Call) => void): UntypedHandleCall {
    const decode = requestDecoder(method);
    return (stream: ServerDuplexStream<unknown, unknown>) =>
      this.#open(method, stream, (call, end, close) => {
        const { signal } = call;
        const lastWork: Promise<unknown>[] = [];
        const listen = (receive: (frame: unknown) => void): void =>
          void stream.on("data", (frame) => {
            try {
              if (!signal.aborted) receive(decoded(decode(frame)));
            } catch (error) {
              end(error);
            }
          });
        const duplex: Duplex<unknown, unknown> = {
          listen,
          send: (frame) => !signal.aborted && stream.write(frame),
          onDrain: (resume) => void stream.on("drain", resume),
          setPaused: (paused) => void (paused ? stream.pause() : stream.resume()),
          end,
          endAfter: (work) => void lastWork.push(work),
        };
        if (stream.readableEnded) return end();
        stream.once("end", async () => {
          if (signal.aborted) return;
          close();
          await Promise.allSettled(lastWork);
          stream.end();
        });
        handler(duplex, call);
      });
  }

  async #open(
    method: DescMethod,
    stream: Stream,
    serve: (call: Call, end: (error?: unknown) => void, close: () => void) => Promise<void> | void,
  ): Promise<void> {
    const over = new AbortController();
    const visit = this.#visit(method, stream);
    const close = (error?: unknown): void => {
      if (over.signal.aborted) return;
      this.#openStreams.delete(end);
      over.abort(error);
      visit.end({ error });
    };
    const end = (error?: unknown): void => {
      if (over.signal.aborted) return;
      if (error === undefined) stream.end();
      else stream.emit("error", this.#statusOf(method, stream.metadata, error, over.signal));
      close(error);
    };
    this.#openStreams.add(end);
    stream.once("cancelled", () => close());
    if (this.draining) return end(serverStopping);
    try {
      const principal = await visit.admit(end);
      if (!over.signal.aborted) await serve({ principal, signal: over.signal }, end, close);
    } catch (error) {
      end(error);
    }
  }

  #visit(method: DescMethod, call: Arrival): Visit {
    return new Visit(method, call, this.#doorkeeper, this.#witness);
  }

  #statusOf(method: DescMethod, metadata: Metadata, error: unknown, signal: AbortSignal): StatusObject {
    if (error instanceof ReachError) return toStatus(error);
    const [taskId, traceId] = [metadata.get("reach-task")[0], metadata.get("reach-trace")[0]];
    if (!signal.aborted) this.#log.error({ err: error, taskId, traceId }, `${method.name} failed`);
    return toStatus(new ReachError("INTERNAL", `${method.name} failed: ${messageOf(error)}; see the service's log`));
  }
}
