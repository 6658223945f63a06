import { type Limits, ReachError } from "@agent-reach/protocol";
import type { Duplex } from "@agent-reach/service-kit";

/** What a client may be behind by before it is given, and allowed to ask for, nothing more. */
const maxBacklogBytes = 16 * 1024 * 1024;
const frameOverheadBytes = 256;

/** A client's long-lived stream, with its heartbeats and its flow control. */
export class Link<In, Out extends { heartbeat?: boolean | undefined }> {
  readonly #stream: Duplex<In, Out>;
  readonly #signal: AbortSignal;
  readonly #limits: Limits;
  #heardAt = performance.now();
  #holds = 0;
  #heartbeatsSent = 0;
  /** Bytes written since the stream last kept up. */
  #backlogBytes = 0;
  #leaseTimer: NodeJS.Timeout;

  constructor(stream: Duplex<In, Out>, signal: AbortSignal, limits: Limits, receive: (frame: In) => void) {
    this.#stream = stream;
    this.#signal = signal;
    this.#limits = limits;
    stream.listen((frame) => {
      this.#heardAt = performance.now();
      receive(frame);
    });
    stream.onDrain(() => {
      this.#backlogBytes = 0;
      this.#regulate();
    });
    const heartbeats = setInterval(() => this.prod(), limits.heartbeatMs);
    this.#leaseTimer = setTimeout(() => this.#checkLease(), limits.leaseMs);
    signal.addEventListener("abort", () => {
      clearInterval(heartbeats);
      clearTimeout(this.#leaseTimer);
    });
  }

  /** Set once the welcome is sent, which must be the first frame. */
  welcomed = false;

  get open(): boolean {
    return !this.#signal.aborted;
  }

  /** Time for which the router chose not to listen is not the client's silence. */
  get silentMs(): number {
    return this.#holds > 0 ? 0 : performance.now() - this.#heardAt;
  }

  get congested(): boolean {
    return this.#backlogBytes > maxBacklogBytes;
  }

  send(frame: Out, bytes = 0): void {
    if (this.#stream.send(frame)) return;
    this.#backlogBytes += bytes + frameOverheadBytes;
    if (this.congested) this.#regulate();
  }

  /** Asks for a sign of life now, and gives that heartbeat's number, from 1. */
  prod(): number {
    if (!this.welcomed) return 0;
    this.send({ heartbeat: true } as Out);
    return ++this.#heartbeatsSent;
  }

  /** Reads no frame until `work` has settled. */
  async holdFor(work: Promise<unknown>): Promise<void> {
    this.#holds++;
    this.#regulate();
    try {
      await work;
    } finally {
      this.#holds--;
      this.#heardAt = performance.now();
      this.#regulate();
    }
  }

  end(error?: ReachError): void {
    this.#stream.end(error);
  }

  endAfter(work: Promise<unknown>): void {
    this.#stream.endAfter(work);
  }

  #regulate(): void {
    this.#stream.setPaused(this.#holds > 0 || this.congested);
  }

  #checkLease(): void {
    // After a stall of this process, timers run before the frames that arrived meanwhile are read.
    setImmediate(() => {
      if (!this.open) return;
      const leftMs = this.#limits.leaseMs - this.silentMs;
      if (leftMs > 0) this.#leaseTimer = setTimeout(() => this.#checkLease(), leftMs);
      else
        this.end(
          new ReachError("UNAVAILABLE", `no heartbeat was answered for ${this.#limits.leaseMs} ms; connect again`),
        );
    });
  }
}
