import type { Principal, ReachError } from "@agent-reach/protocol";
import type { DescMethod } from "@bufbuild/protobuf";
import type { Metadata } from "@grpc/grpc-js";
import type { Act, Service } from "../service.ts";
import type { Doorkeeper } from "./doorkeeper.ts";

export interface Arrival {
  metadata: Metadata;
  request?: unknown;
  getPeer(): string;
}

/** One RPC, from the door to its ending. */
export class Visit {
  readonly #method: DescMethod;
  readonly #call: Arrival;
  readonly #doorkeeper: Doorkeeper;
  readonly #witness: Service["witness"];
  readonly #peer: string;
  readonly #startedAt = performance.now();
  #principal: Principal | undefined;
  #unwatch: (() => void) | undefined;
  #ended = false;

  constructor(method: DescMethod, call: Arrival, doorkeeper: Doorkeeper, witness: Service["witness"]) {
    this.#method = method;
    this.#call = call;
    this.#doorkeeper = doorkeeper;
    this.#witness = witness;
    // Once its connection has closed, a call no longer knows.
    this.#peer = witness ? call.getPeer() : "";
  }

  /** `expel` is called if its token stops being in force before it ends. */
  async admit(expel: (why: ReachError) => void): Promise<Principal> {
    const { principal, refusal, watch } = await this.#doorkeeper.admit(this.#method, this.#call.metadata);
    this.#principal = principal;
    if (refusal) throw refusal;
    if (!this.#ended) this.#unwatch = watch?.(expel);
    return principal;
  }

  end(outcome: Pick<Act, "response" | "error">): void {
    this.#ended = true;
    this.#unwatch?.();
    const { metadata, request } = this.#call;
    const durationMs = performance.now() - this.#startedAt;
    const who = { principal: this.#principal, metadata, peer: this.#peer };
    this.#witness?.({ method: this.#method, ...who, request, ...outcome, durationMs });
  }
}
