import { type Limits, ReachError } from "@agent-reach/protocol";
import type { Duplex } from "@agent-reach/service-kit";

/** What a client may be behind by before it is given, and allowed to ask for, nothing more. */
const maxBacklogBytes = 16 * 1024 * 1024;
const frameOverheadBytes = 256;

/** A client's long-lived stream, with its heartbeats and its flow control. */
export class Link<In, Out extends { heartbeat?: boolean | undefined; restMs?: number | undefined }> {
  readonly #stream: Duplex<In, Out>;
  readonly #signal: AbortSignal;
  readonly #limits: Limits;
  #heardAt = performance.now();
  #holds = 0;
  #heartbeatsSent = 0;
  /** Bytes written since the stream last kept up. */
  #backlogBytes = 0;
  #leaseTimer: NodeJS.Timeout;
  #heartbeatTimer: NodeJS.Timeout;
  #toldAt = performance.now();
  #restEndsAt = 0;
  #heardSinceRest = true;
  /** Set for as long as the client rests. */
  #onWoken: (() => void) | undefined;

  constructor(stream: Duplex<In, Out>, signal: AbortSignal, limits: Limits, receive: (frame: In) => void) {
    this.#stream = stream;
    this.#signal = signal;
    this.#limits = limits;
    stream.listen((frame) => {
      this.#heardAt = performance.now();
      this.#heardSinceRest = true;
      receive(frame);
    });
    stream.onDrain(() => {
      this.#backlogBytes = 0;
      this.#regulate();
    });
    this.#heartbeatTimer = setInterval(() => this.prod(), limits.heartbeatMs);
    this.#leaseTimer = setTimeout(() => this.#checkLease(), limits.leaseMs);
    signal.addEventListener("abort", () => {
      this.#onWoken = undefined;
      clearTimeout(this.#heartbeatTimer);
      clearTimeout(this.#leaseTimer);
    });
  }

  /** Set once the welcome is sent, which must be the first frame. */
  welcomed = false;

  get open(): boolean {
    return !this.#signal.aborted;
  }

  /** Time for which the router chose not to listen is not the client's silence. */
  get unheardMs(): number {
    return this.#holds > 0 ? 0 : performance.now() - this.#heardAt;
  }

  /** The silence that counts against the lease, which a rest does not. */
  get silentMs(): number {
    return this.#holds > 0 ? 0 : Math.max(0, performance.now() - Math.max(this.#heardAt, this.#restEndsAt));
  }

  /** Since the client was last sent anything but heartbeats and rests. */
  get untoldMs(): number {
    return performance.now() - this.#toldAt;
  }

  get resting(): boolean {
    return this.#onWoken !== undefined;
  }

  /** When its latest rest ends or ended, by `performance.now()`. */
  get restEndsAt(): number {
    return this.#restEndsAt;
  }

  /** It was heard within a heartbeat's interval, and since its latest rest. So one rest never excuses the next. */
  get responsive(): boolean {
    return !this.resting && this.#heardSinceRest && this.unheardMs < this.#limits.heartbeatMs;
  }

  get congested(): boolean {
    return this.#backlogBytes > maxBacklogBytes;
  }

  send(frame: Out, bytes = 0): void {
    this.#toldAt = performance.now();
    this.wake();
    this.#write(frame, bytes);
  }

  /** Asks for a sign of life now, and gives that heartbeat's number, from 1. */
  prod(): number {
    if (!this.welcomed) return 0;
    this.wake();
    this.#write({ heartbeat: true } as Out, 0);
    return ++this.#heartbeatsSent;
  }

  /**
   * Sends no heartbeat until `endsAt`. The client takes any frame for the end of its rest, so any that is sent before
   * then cuts the rest short here too, and calls `onWoken`.
   */
  rest(endsAt: number, onWoken: () => void): void {
    const restMs = Math.floor(endsAt - performance.now());
    if (restMs <= 0 || !this.open) return;
    this.#write({ restMs } as Out, 0);
    this.#restEndsAt = endsAt;
    this.#onWoken = onWoken;
    clearTimeout(this.#heartbeatTimer);
    this.#heartbeatTimer = setTimeout(() => {
      this.#endRest();
      this.prod();
    }, restMs);
  }

  /** If the client rests, it is on the usual heartbeat and lease from now. */
  wake(): void {
    const onWoken = this.#onWoken;
    if (!onWoken) return;
    this.#restEndsAt = Math.min(this.#restEndsAt, performance.now());
    this.#endRest();
    onWoken();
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

  #write(frame: Out, bytes: number): void {
    if (this.#stream.send(frame)) return;
    this.#backlogBytes += bytes + frameOverheadBytes;
    if (this.congested) this.#regulate();
  }

  #endRest(): void {
    this.#heardSinceRest = false;
    this.#onWoken = undefined;
    clearTimeout(this.#heartbeatTimer);
    this.#heartbeatTimer = setInterval(() => this.prod(), this.#limits.heartbeatMs);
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
