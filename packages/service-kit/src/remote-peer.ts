import {
  type CallOptions,
  Channel,
  type Credentials,
  defaultNamespace,
  hasReason,
  isServerStopping,
  type Limits,
  NoAnswer,
  NotSent,
  onBeat,
  type Peer,
  pause,
  ReachError,
  type RequestInit,
  type ResponseOf,
  Vigil,
} from "@agent-reach/protocol";
import { Health, HealthCheckResponse_ServingStatus as ServingStatus } from "@agent-reach/protocol/health";
import type { DescMethod } from "@bufbuild/protobuf";

const lookMs = 1_000;
/** A call that is answered sooner shows that the replica lives, as well as a probe would. */
const promptMs = 250;
/** A stall of this process can spoil one probe, but not the next as well. */
const maxUnansweredProbes = 2;
/** While every replica is away, calls fail on the connection that there is, and dial each replica only this often. */
const roundMs = 250;
const prober = { namespace: defaultNamespace, identity: "router" };

interface Connection {
  /** Of its address. */
  index: number;
  channel: Channel;
}

/**
 * The replicas of another service. Calls go to one until it stops, cannot be reached, goes silent, or is not ready while
 * another is. Each move is to a new connection, which looks its name up again, so one name can stand for them all.
 */
export class RemotePeer implements Peer {
  readonly #role: string;
  readonly #addresses: readonly string[];
  readonly #credentials: Credentials;
  readonly #closed = new AbortController();
  readonly #calls = new Map<AbortController, { connection: Connection; isStream: boolean; slowAt: number }>();
  readonly #vigil: Vigil;
  #current: Connection;
  #round = { endsAt: 0, moves: 0 };
  /** Set from its refusal of the key until its next answer. */
  keyRefusal: ReachError | undefined;

  /** `role` names the other side in errors, such as "the registry". */
  constructor(role: string, addresses: readonly string[], limits: Limits, credentials: Credentials) {
    this.#credentials = credentials;
    this.#role = role;
    this.#vigil = new Vigil(limits);
    this.#addresses = addresses;
    this.#current = this.#dial(Math.floor(Math.random() * addresses.length));
    // Half a request's time in all, which by default leaves enough of a lease to renew it on the next connection.
    void this.#watch(Math.ceil(limits.requestTimeoutMs / 2 / maxUnansweredProbes));
  }

  async unary<M extends DescMethod>(method: M, request: RequestInit<M>, options: CallOptions): Promise<ResponseOf<M>> {
    for (let tries = 1; ; tries++) {
      const { channel, signal, end, recover } = this.#begin(options, false);
      try {
        const response = await channel.unary(method, request, { ...options, signal });
        this.keyRefusal = undefined;
        return response;
      } catch (error) {
        recover(error, tries);
      } finally {
        end();
      }
    }
  }

  async *stream<M extends DescMethod>(
    method: M,
    request: RequestInit<M>,
    options: CallOptions,
  ): AsyncIterable<ResponseOf<M>> {
    for (let tries = 1; ; tries++) {
      const { channel, signal, end, recover } = this.#begin(options, true);
      try {
        for await (const response of channel.stream(method, request, { ...options, signal })) {
          this.keyRefusal = undefined;
          // Only its reader knows where to go on from.
          tries = Number.POSITIVE_INFINITY;
          yield response;
        }
        return;
      } catch (error) {
        recover(error, tries);
      } finally {
        end();
      }
    }
  }

  close(): void {
    this.#closed.abort();
    this.#current.channel.close();
  }

  /** One try of a call. `recover` throws, unless no replica has begun the call and another is worth trying. */
  #begin(
    { signal, timeoutMs }: CallOptions,
    isStream: boolean,
  ): { channel: Channel; signal: AbortSignal; end(): void; recover(error: unknown, tries: number): void } {
    const connection = this.#current;
    const call = new AbortController();
    const abort = (): void => call.abort(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    // A stream with no deadline is a watch, which is meant to last.
    const slowAt = isStream && timeoutMs === undefined ? Number.POSITIVE_INFINITY : performance.now() + promptMs;
    this.#calls.set(call, { connection, isStream, slowAt });
    return {
      channel: connection.channel,
      signal: call.signal,
      end: () => {
        signal?.removeEventListener("abort", abort);
        this.#calls.delete(call);
        this.#closeIfDone(connection);
      },
      recover: (error, tries) => {
        this.#vigil.rouse();
        if (call.signal.aborted) throw signal?.aborted ? error : call.signal.reason;
        // It is this service's key that was refused, and its client must not take that for a word on their own token.
        if (hasReason(error, "UNAUTHENTICATED")) {
          const advice = "give every service the same REACH_ADMIN_TOKEN";
          this.keyRefusal = this.#unavailable(connection, `refuses this router's key; ${advice}`);
          throw this.keyRefusal;
        }
        // A stream that a stopping server ends may have begun, but streams only read.
        const unbegun = error instanceof NotSent || isServerStopping(error);
        if (unbegun) this.#leave(connection, { answers: isServerStopping(error) });
        const moved = connection !== this.#current && !this.#closed.signal.aborted;
        if (!unbegun || !moved || tries > this.#addresses.length) throw error;
      },
    };
  }

  #leave(connection: Connection, why: { answers: boolean }): void {
    if (connection !== this.#current || this.#closed.signal.aborted) return;
    const now = performance.now();
    if (now >= this.#round.endsAt) this.#round = { endsAt: now + roundMs, moves: 0 };
    if (this.#round.moves++ < this.#addresses.length) this.#use(this.#dial(connection.index + 1), why);
  }

  /** Calls under way go on where they are, if that replica still `answers`. Otherwise those that wait to be sent fail now. */
  #use(next: Connection, { answers }: { answers: boolean }): void {
    const left = this.#current;
    this.#current = next;
    if (answers) this.#closeIfDone(left);
    else left.channel.close();
  }

  /** A grpc-js server drops a closing connection at its next keepalive, with any call that is still on it. */
  #closeIfDone(connection: Connection): void {
    if (connection === this.#current) return;
    for (const { connection: on } of this.#calls.values()) if (on === connection) return;
    connection.channel.close();
  }

  #dial(place: number): Connection {
    const index = place % this.#addresses.length;
    return { index, channel: new Channel(this.#role, this.#addresses[index] as string, this.#credentials) };
  }

  /** gRPC's keepalive does not cover a connection that was accepted and never answered, on which grpc-js waits for ever. */
  async #watch(timeoutMs: number): Promise<void> {
    const { signal } = this.#closed;
    let unanswered = 0;
    while (!signal.aborted) {
      if (unanswered === 0) await pause(onBeat(lookMs), signal);
      if (signal.aborted || (unanswered === 0 && !this.#isProbeDue())) continue;
      const connection = this.#current;
      const health = await healthOf(connection, timeoutMs);
      unanswered = health === "silent" && connection === this.#current ? unanswered + 1 : 0;
      if (health !== "ready") this.#vigil.rouse();
      if (health === "not ready") await this.#findReadier(connection, timeoutMs);
      if (health === "unreachable") this.#leave(connection, { answers: false });
      if (unanswered < maxUnansweredProbes || signal.aborted) continue;
      this.#use(this.#dial(connection.index + 1), { answers: false });
      const silence = this.#unavailable(connection, `sent nothing for ${unanswered * timeoutMs} ms`);
      for (const [call, { connection: on }] of this.#calls) if (on === connection) call.abort(silence);
      unanswered = 0;
    }
  }

  #isProbeDue(): boolean {
    if (this.#calls.size === 0) return false;
    const now = performance.now();
    for (const { slowAt } of this.#calls.values()) if (slowAt < now) this.#vigil.rouse();
    return this.#vigil.look();
  }

  /** One that is not ready is kept unless another is: a registry with no Postgres still keeps leases. */
  async #findReadier(connection: Connection, timeoutMs: number): Promise<void> {
    const others = Math.max(1, this.#addresses.length - 1);
    const other = this.#dial(connection.index + 1 + Math.floor(Math.random() * others));
    const isReady = (await healthOf(other, timeoutMs)) === "ready";
    if (!isReady || connection !== this.#current || this.#closed.signal.aborted) return other.channel.close();
    this.#use(other, { answers: true });
    const reason = this.#unavailable(connection, "is not ready");
    for (const [call, { connection: on, isStream }] of this.#calls)
      if (on === connection && isStream) call.abort(reason);
  }

  #unavailable({ index }: Connection, what: string): ReachError {
    return new ReachError("UNAVAILABLE", `${this.#role} at ${this.#addresses[index]} ${what}`);
  }
}

async function healthOf(
  { channel }: Connection,
  ms: number,
): Promise<"ready" | "not ready" | "unreachable" | "silent"> {
  // The timer of `AbortSignal.timeout` would wake the process though the answer had come.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), ms).unref();
  try {
    const { status } = await channel.unary(Health.method.check, {}, { principal: prober, signal: late.signal });
    return status === ServingStatus.SERVING ? "ready" : "not ready";
  } catch (error) {
    if (late.signal.aborted) return "silent";
    return error instanceof NoAnswer ? "unreachable" : "not ready";
  } finally {
    clearTimeout(timer);
  }
}
