import { once } from "node:events";
import { fromMetadata, messageOf, ReachError, toStatus } from "@agent-reach/protocol";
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
import type { Log } from "./log.ts";
import { type Call, type Duplex, serverStopping } from "./service.ts";

type Stream = ServerWritableStream<unknown, unknown> | ServerDuplexStream<unknown, unknown>;

/** Turns handlers into those of grpc-js. Every RPC gets its principal and its error status here. */
export class GrpcHandlers {
  readonly #log: Log;
  readonly #openStreams = new Set<(error: ReachError) => void>();
  #unanswered = 0;
  /** Set once the server is stopping. */
  #drained: (() => void) | undefined;

  constructor(log: Log) {
    this.#log = log;
  }

  adapt(method: DescMethod, handler: unknown): UntypedHandleCall {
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
      try {
        respond(null, await handler(call.request, { principal: fromMetadata(call.metadata), signal: gone.signal }));
      } catch (error) {
        respond(this.#statusOf(method, call.metadata, error, gone.signal));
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
    return async (stream: ServerWritableStream<unknown, unknown>) => {
      const { signal, end } = this.#open(method, stream);
      if (signal.aborted) return;
      try {
        for await (const response of handler(stream.request, { principal: fromMetadata(stream.metadata), signal })) {
          if (signal.aborted) return;
          if (!stream.write(response)) await once(stream, "drain", { signal });
        }
        end();
      } catch (error) {
        end(error);
      }
    };
  }

  #duplex(method: DescMethod, handler: (stream: Duplex<unknown, unknown>, call: Call) => void): UntypedHandleCall {
    return (stream: ServerDuplexStream<unknown, unknown>) => {
      const { signal, end } = this.#open(method, stream);
      const guarded = (work: () => void): void => {
        try {
          if (!signal.aborted) work();
        } catch (error) {
          end(error);
        }
      };
      const duplex: Duplex<unknown, unknown> = {
        listen: (receive) => void stream.on("data", (frame) => guarded(() => receive(frame))),
        send: (frame) => !signal.aborted && stream.write(frame),
        onDrain: (resume) => void stream.on("drain", resume),
        setPaused: (paused) => void (paused ? stream.pause() : stream.resume()),
        end,
      };
      stream.once("end", () => end());
      guarded(() => handler(duplex, { principal: fromMetadata(stream.metadata), signal }));
    };
  }

  #open(method: DescMethod, stream: Stream): { signal: AbortSignal; end: (error?: unknown) => void } {
    const over = new AbortController();
    const close = (reason?: unknown): void => {
      this.#openStreams.delete(end);
      over.abort(reason);
    };
    const end = (error?: unknown): void => {
      if (over.signal.aborted) return;
      if (error === undefined) stream.end();
      else stream.emit("error", this.#statusOf(method, stream.metadata, error, over.signal));
      close(error);
    };
    this.#openStreams.add(end);
    stream.once("cancelled", () => close());
    if (this.draining) end(serverStopping);
    return { signal: over.signal, end };
  }

  #statusOf(method: DescMethod, metadata: Metadata, error: unknown, signal: AbortSignal): StatusObject {
    if (error instanceof ReachError) return toStatus(error);
    const [taskId, traceId] = [metadata.get("reach-task")[0], metadata.get("reach-trace")[0]];
    if (!signal.aborted) this.#log.error({ err: error, taskId, traceId }, `${method.name} failed`);
    return toStatus(new ReachError("INTERNAL", `${method.name} failed: ${messageOf(error)}; see the service's log`));
  }
}
