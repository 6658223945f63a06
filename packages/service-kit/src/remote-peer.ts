import {
  type CallOptions,
  Channel,
  type Credentials,
  defaultNamespace,
  hasReason,
  type Limits,
  type Peer,
  pause,
  ReachError,
  type RequestInit,
  type ResponseOf,
} from "@agent-reach/protocol";
import { Health } from "@agent-reach/protocol/health";
import type { DescMethod } from "@bufbuild/protobuf";

const probeIntervalMs = 1_000;
/** A stall of this process can spoil one probe, but not the next as well. */
const maxUnansweredProbes = 2;
const prober = { namespace: defaultNamespace, identity: "router" };

/**
 * Another service, whose connection is replaced when it goes silent. gRPC's keepalive does not cover a connection
 * that was accepted and never answered, on which grpc-js waits for ever.
 */
export class RemotePeer implements Peer {
  readonly #role: string;
  readonly #address: string;
  readonly #credentials: Credentials;
  readonly #closed = new AbortController();
  readonly #calls = new Set<AbortController>();
  #channel: Channel;
  /** Set from its refusal of the key until its next answer. */
  keyRefusal: ReachError | undefined;

  /** `role` names the other side in errors, such as "the registry". */
  constructor(role: string, address: string, { requestTimeoutMs }: Limits, credentials: Credentials) {
    this.#credentials = credentials;
    this.#role = role;
    this.#address = address;
    this.#channel = new Channel(role, address, credentials);
    // Half a request's time in all, which by default leaves enough of a lease to renew it on the next connection.
    void this.#watch(Math.ceil(requestTimeoutMs / 2 / maxUnansweredProbes));
  }

  async unary<M extends DescMethod>(method: M, request: RequestInit<M>, options: CallOptions): Promise<ResponseOf<M>> {
    const { signal, end, explain } = this.#begin(options);
    const response = await this.#channel
      .unary(method, request, { ...options, signal })
      .catch(explain)
      .finally(end);
    this.keyRefusal = undefined;
    return response;
  }

  async *stream<M extends DescMethod>(
    method: M,
    request: RequestInit<M>,
    options: CallOptions,
  ): AsyncIterable<ResponseOf<M>> {
    const { signal, end, explain } = this.#begin(options);
    try {
      for await (const response of this.#channel.stream(method, request, { ...options, signal })) {
        this.keyRefusal = undefined;
        yield response;
      }
    } catch (error) {
      explain(error);
    } finally {
      end();
    }
  }

  close(): void {
    this.#closed.abort();
    this.#channel.close();
  }

  #begin({ signal }: CallOptions): { signal: AbortSignal; end(): void; explain(error: unknown): never } {
    const call = new AbortController();
    const abort = (): void => call.abort(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    this.#calls.add(call);
    return {
      signal: call.signal,
      end: () => {
        signal?.removeEventListener("abort", abort);
        this.#calls.delete(call);
      },
      explain: (error) => {
        // It is this service's key that was refused, and its client must not take that for a word on their own token.
        if (hasReason(error, "UNAUTHENTICATED")) {
          const advice = "give every service the same REACH_ADMIN_TOKEN";
          const message = `${this.#role} at ${this.#address} refuses this router's key; ${advice}`;
          this.keyRefusal = new ReachError("UNAVAILABLE", message);
          throw this.keyRefusal;
        }
        throw call.signal.aborted && !signal?.aborted ? call.signal.reason : error;
      },
    };
  }

  async #watch(timeoutMs: number): Promise<void> {
    const { signal } = this.#closed;
    let unanswered = 0;
    while (!signal.aborted) {
      if (unanswered === 0) await pause(probeIntervalMs, signal);
      if (unanswered === 0 && this.#calls.size === 0) continue;
      unanswered = (await this.#isSilent(timeoutMs)) ? unanswered + 1 : 0;
      if (unanswered < maxUnansweredProbes || signal.aborted) continue;
      this.#redial(unanswered * timeoutMs);
      unanswered = 0;
    }
  }

  /** A refusal is no silence: the channel knows of it, and dials again by itself. */
  async #isSilent(timeoutMs: number): Promise<boolean> {
    const signal = AbortSignal.timeout(timeoutMs);
    return this.#channel.unary(Health.method.check, {}, { principal: prober, signal }).then(
      () => false,
      () => signal.aborted,
    );
  }

  #redial(silentMs: number): void {
    const silence = new ReachError("UNAVAILABLE", `${this.#role} at ${this.#address} sent nothing for ${silentMs} ms`);
    this.#channel.close();
    this.#channel = new Channel(this.#role, this.#address, this.#credentials);
    for (const call of this.#calls) call.abort(silence);
  }
}
