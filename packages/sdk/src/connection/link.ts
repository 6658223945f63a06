import {
  Channel,
  defaultLimits,
  NoAnswer,
  protocolVersion,
  type ReachError,
  type RequestInit,
  type ResponseOf,
} from "@agent-reach/protocol";
import type { Welcome } from "@agent-reach/protocol/stream";
import type { DescMethod } from "@bufbuild/protobuf";
import type { ClientDuplexStream, StatusObject } from "@grpc/grpc-js";
import { type Connection, closedError } from "./connection.ts";
import { outsideTask } from "./current-task.ts";

/** Its methods run in no handler's async context, and must not throw. */
export interface LinkListener<M extends DescMethod> {
  /** What `hello` announces. */
  readonly features?: string[];
  /** What goes with `hello` in the first frame of each new stream. */
  greeting?(): RequestInit<M>;
  /** A stream is live: send again whatever the last one left unanswered. */
  welcomed(): void;
  /** Every frame, the one with `welcome` too. */
  receive(frame: ResponseOf<M>): void;
  /** Takes on the answer to a heartbeat, which is otherwise sent at once. */
  heartbeat?(): void;
  /** What goes with each answer to a heartbeat. */
  withAnswer?(): RequestInit<M>;
  /** `writable` is true again. */
  drained?(): void;
  /** A stream failed, and another will be tried. */
  broken?(error: ReachError): void;
  /** The router refused a link that had opened, for a reason that no retry can help. The link is closed. */
  refused(error: ReachError): void;
}

interface Stream<M extends DescMethod> {
  router: number;
  token: string | undefined;
  channel: Channel;
  call: ClientDuplexStream<RequestInit<M>, ResponseOf<M>>;
  silence: NodeJS.Timeout;
  frames: number;
  /** Whether the last frame announced a rest, by which `silence` is then longer. */
  resting?: boolean;
  welcomedAt?: number;
}

const firstWelcomeMs = 5_000;
/** A stream that breaks sooner than this after its welcome does not reset the backoff. */
const steadyMs = 1_000;

/**
 * A duplex stream that opens itself again for ever, on the next router and a connection of its own.
 * The method's requests must have `hello` and `heartbeat`, and its responses `welcome` and `heartbeat`.
 */
export class Link<M extends DescMethod> {
  readonly #connection: Connection;
  readonly #method: M;
  readonly #listener: LinkListener<M>;
  #stream: Stream<M> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #failures = 0;
  #opening: { resolve: () => void; reject: (error: ReachError) => void; until: number } | undefined;
  #ended: (() => void) | undefined;
  #closed = false;

  constructor(connection: Connection, method: M, listener: LinkListener<M>) {
    this.#connection = connection;
    this.#method = method;
    this.#listener = listener;
  }

  /** Whether a stream is welcomed and unbroken. */
  get live(): boolean {
    return this.#stream?.welcomedAt !== undefined;
  }

  /** Whether it is live and has room for another frame. */
  get writable(): boolean {
    return this.live && !this.#stream?.call.writableNeedDrain;
  }

  /**
   * Call it once. It resolves at the first welcome. It rejects, and the link is closed, on a refusal, or once every
   * router has been tried and `patienceMs` has passed.
   */
  open(patienceMs: number): Promise<void> {
    if (this.#connection.closed.aborted) return Promise.reject(closedError());
    this.#connection.closed.addEventListener("abort", this.close);
    return new Promise((resolve, reject) => {
      this.#opening = { resolve, reject, until: performance.now() + patienceMs };
      outsideTask(() => this.#dial(this.#connection.preferred));
    });
  }

  /** A frame that is sent while the link is not live is dropped. */
  send(frame: RequestInit<M>): void {
    if (!this.live || this.#ended) return;
    const whole = (frame as { heartbeat?: boolean }).heartbeat ? { ...frame, ...this.#listener.withAnswer?.() } : frame;
    outsideTask(() => this.#stream?.call.write(whole));
  }

  /** Ends this side, gives the router up to `timeoutMs` to read what was sent, and closes. */
  async end(timeoutMs: number): Promise<void> {
    if (this.live) {
      const timer = outsideTask(() => setTimeout(this.close, timeoutMs));
      await new Promise<void>((resolve) => {
        this.#ended = resolve;
        this.#stream?.call.end();
      });
      clearTimeout(timer);
    }
    this.close();
  }

  /** Closing the connection does this too. The listener hears nothing more. */
  readonly close = (): void => {
    this.#closed = true;
    this.#connection.closed.removeEventListener("abort", this.close);
    clearTimeout(this.#retry);
    this.#hangUp();
    this.#opening?.reject(closedError());
    this.#opening = undefined;
    this.#ended?.();
  };

  #dial(router: number): void {
    const { addresses, limits, self, credentials } = this.#connection;
    const token = credentials.token?.();
    const channel = new Channel("the router", addresses[router] as string, credentials);
    const call = channel.duplex(this.#method, self);
    // The wait grows with each round, so that a mesh that is merely slow is reached in the end.
    const round = Math.floor(this.#failures / addresses.length);
    const welcomeMs = Math.min(Math.min(limits.leaseMs, firstWelcomeMs) * (round + 1), defaultLimits.leaseMs);
    const stream: Stream<M> = { router, token, channel, call, frames: 0, silence: this.#watchSilence(welcomeMs) };
    this.#stream = stream;
    call.on("data", (frame: ResponseOf<M>) => stream === this.#stream && this.#receive(stream, frame));
    call.on("drain", () => stream === this.#stream && this.live && this.#listener.drained?.());
    call.on("error", (status: StatusObject) => this.#fail(stream, channel.errorOf(status)));
    // A failed call ends too, and its error must come first.
    call.on("end", () => setImmediate(() => this.#fail(stream, this.#unavailable(stream, "ended the stream"))));
    const hello = { protocolVersion, features: this.#listener.features };
    call.write({ ...this.#listener.greeting?.(), hello } as unknown as RequestInit<M>);
  }

  #receive(stream: Stream<M>, frame: ResponseOf<M>): void {
    const { welcome, heartbeat, restMs = 0 } = frame as { welcome?: Welcome; heartbeat?: boolean; restMs?: number };
    stream.frames++;
    stream.silence.refresh();
    if (welcome && !this.live) {
      stream.welcomedAt = performance.now();
      this.#connection.limits = {
        leaseMs: welcome.leaseMs || defaultLimits.leaseMs,
        parkAfterMs: Number(welcome.parkAfterMs) || defaultLimits.parkAfterMs,
        maxSuspended: welcome.maxSuspended || defaultLimits.maxSuspended,
        maxInlinePayloadBytes: welcome.maxInlinePayloadBytes || defaultLimits.maxInlinePayloadBytes,
        maxPayloadBytes: welcome.maxPayloadBytes || defaultLimits.maxPayloadBytes,
        maxRpcTasks: welcome.maxRpcTasks || defaultLimits.maxRpcTasks,
      };
      clearTimeout(stream.silence);
      stream.silence = this.#watchSilence(this.#connection.limits.leaseMs);
      this.#opening?.resolve();
      this.#opening = undefined;
      this.#listener.welcomed();
    }
    if (restMs > 0 || stream.resting) {
      stream.resting = restMs > 0;
      clearTimeout(stream.silence);
      stream.silence = this.#watchSilence(this.#connection.limits.leaseMs + restMs);
    }
    if (heartbeat && this.#listener.heartbeat) this.#listener.heartbeat();
    else if (heartbeat) this.send({ heartbeat } as unknown as RequestInit<M>);
    this.#listener.receive(frame);
  }

  #watchSilence(ms: number): NodeJS.Timeout {
    return setTimeout(() => {
      const stream = this.#stream as Stream<M>;
      const { frames } = stream;
      // Timers run before sockets are read, so after a busy spell frames may be waiting.
      setImmediate(() => {
        if (stream.frames === frames) this.#fail(stream, this.#unavailable(stream, `sent nothing for ${ms} ms`));
      });
    }, ms);
  }

  #unavailable({ router }: Stream<M>, what: string): ReachError {
    return new NoAnswer("UNAVAILABLE", `the router at ${this.#connection.addresses[router]} ${what}`);
  }

  #fail(stream: Stream<M>, error: ReachError): void {
    if (stream !== this.#stream) return;
    if (this.#ended) {
      this.close();
      return;
    }
    this.#hangUp();
    if (performance.now() - (stream.welcomedAt ?? Number.POSITIVE_INFINITY) > steadyMs) this.#failures = 0;
    this.#failures++;

    const routers = this.#connection.addresses.length;
    const opening = this.#opening;
    const rotated = error.reason === "UNAUTHENTICATED" && this.#connection.credentials.token?.() !== stream.token;
    // One replica's bug says nothing about this client, so it is no reason to stop.
    const refused = !error.retryable && error.reason !== "INTERNAL" && !rotated;
    if (refused || (opening && this.#failures >= routers && performance.now() >= opening.until)) {
      opening?.reject(error);
      this.close();
      if (!opening) this.#listener.refused(error);
      return;
    }
    this.#connection.avoid(stream.router);
    this.#listener.broken?.(error);
    if (this.#closed) return;
    const dialNext = (): void => this.#dial((stream.router + 1) % routers);
    this.#retry = setTimeout(dialNext, this.#connection.retryDelayMs(this.#failures));
  }

  #hangUp(): void {
    const stream = this.#stream;
    if (!stream) return;
    this.#stream = undefined;
    clearTimeout(stream.silence);
    stream.call.cancel();
    stream.channel.close();
  }
}
