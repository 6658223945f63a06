import type { Principal, ReachError, RequestOf, ResponseInit } from "@agent-reach/protocol";
import type { DescMethod, DescService } from "@bufbuild/protobuf";
import type { Metadata } from "@grpc/grpc-js";
import type { Authenticate } from "./access/doorkeeper.ts";
import type { Metric } from "./metrics.ts";

/** A running service: what it answers, and how it stops. It does not own its drivers. */
export interface Service {
  routes: Route[];
  /** Whether it can do its work just now; this is what gRPC health reports. */
  ready(): boolean;
  /** For a service that clients call. With authentication on, any other answers routers alone. */
  authenticate?: Authenticate | undefined;
  /** While this gives an error, the service is not ready, and every new call but a health check ends with it. */
  barred?: (() => ReachError | undefined) | undefined;
  /** Hears of every RPC as it ends. It must be quick, and must not throw. */
  witness?: ((act: Act) => void) | undefined;
  /** What it adds to a scrape. It must answer in good time, whichever server is away. */
  metrics?: (() => Promise<Metric[]>) | undefined;
  /** Resolves once its loops have ended. */
  stop(): Promise<void>;
}

/** An RPC that has ended. */
export interface Act {
  method: DescMethod;
  /** Undefined if the client was not authenticated. */
  principal: Principal | undefined;
  metadata: Metadata;
  /** The client's address. */
  peer: string;
  /** Undefined for a two-way stream. */
  request: unknown;
  /** Of a unary call that succeeded. */
  response?: unknown;
  error?: unknown;
  durationMs: number;
}

/** The reason of a stream's signal when its server stops. */
export { serverStopping } from "@agent-reach/protocol";

export interface Call {
  principal: Principal;
  /** Aborts when the client goes, or its token ends. For a stream, it also aborts when the server stops. */
  signal: AbortSignal;
}

/** The server's end of a two-way stream. */
export interface Duplex<In, Out> {
  /** Sets who gets the frames. It must be called at once. If `receive` throws, the stream ends with that error. */
  listen(receive: (frame: In) => void): void;
  /** Gives false when the client is behind: send no more until `onDrain`. */
  send(frame: Out): boolean;
  onDrain(resume: () => void): void;
  /** Stops or resumes reading, which in time holds the client back. */
  setPaused(paused: boolean): void;
  /** Aborts the call's signal, as does the client's ending its side. */
  end(error?: ReachError): void;
  /** For a listener of that abort: a client that ended its side hears the end only once `work` has settled. */
  endAfter(work: Promise<unknown>): void;
}

/** A handler fails by throwing a `ReachError`; anything else is logged, and sent as `INTERNAL`. */
export type Handler<M extends DescMethod> = M["methodKind"] extends "unary"
  ? (request: RequestOf<M>, call: Call) => Promise<ResponseInit<M>>
  : M["methodKind"] extends "server_streaming"
    ? (request: RequestOf<M>, call: Call) => AsyncIterable<ResponseInit<M>>
    : (stream: Duplex<RequestOf<M>, ResponseInit<M>>, call: Call) => void;

export type Handlers<S extends DescService> = { [Name in keyof S["method"]]: Handler<S["method"][Name]> };

export interface Route {
  service: DescService;
  handlers: Record<string, unknown>;
}

export function route<S extends DescService>(service: S, handlers: Handlers<S>): Route {
  return { service, handlers };
}
