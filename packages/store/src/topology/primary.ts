import type { Limits } from "@agent-reach/protocol";
import { RedisConnection } from "../redis-connection.ts";
import type { Endpoint } from "../redis-dialling.ts";
import { RedisReplicas } from "../redis-replicas.ts";
import { Watch } from "./watch.ts";

export interface PrimaryOptions {
  limits: Limits;
  warn: (message: string) => void;
  /** The replicas that must have a commit before it is answered. */
  waitReplicas?: number | undefined;
}

/** Fails unless the server would take a write. It also sets the connection's clock. */
export type Probe = (connection: RedisConnection) => Promise<unknown>;

/** A server that takes writes. Probes keep its clock fresh, and find it dead or demoted, while nothing else is asked. */
export class Primary {
  readonly connection: RedisConnection;
  readonly replicas: RedisReplicas | undefined;
  /** The local instant since which it has not been known to take calls. Undefined while it does. */
  awaySince: number | undefined = performance.now();
  readonly #probe: Probe;
  readonly #watch: Watch;

  constructor(endpoint: Endpoint, probe: Probe, { limits, warn, waitReplicas }: PrimaryOptions) {
    const { requestTimeoutMs } = limits;
    this.connection = new RedisConnection(endpoint, requestTimeoutMs);
    this.replicas = waitReplicas ? new RedisReplicas(this.connection, waitReplicas, requestTimeoutMs / 2) : undefined;
    this.#probe = probe;
    this.#watch = new Watch(() => this.#check(), warn);
    this.connection.client.on("close", () => this.#noteAway());
    this.connection.client.on("ready", () => this.connection.session > 1 && this.#watch.wake());
  }

  /** Fails if it is not there now, and keeps trying until it is closed. */
  open(): Promise<void> {
    return this.#watch.start(async () => {
      await this.connection.open();
      await this.#check();
    });
  }

  ready(): boolean {
    return this.connection.connected && !this.#watch.fault;
  }

  /** Why it is not ready. */
  fault(): unknown {
    return this.#watch.fault ?? this.connection.unavailable();
  }

  close(): Promise<void> {
    this.#watch.stop();
    return this.connection.close();
  }

  /** Closes it, and sends nothing again that it left unanswered. */
  abandon(): void {
    this.#watch.stop();
    this.connection.client.disconnect();
  }

  async #check(): Promise<void> {
    try {
      await this.#probe(this.connection);
    } catch (error) {
      this.#noteAway();
      throw error;
    }
    this.awaySince = undefined;
    await this.replicas?.check();
  }

  #noteAway(): void {
    this.awaySince ??= performance.now();
  }
}
