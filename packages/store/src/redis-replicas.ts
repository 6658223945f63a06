import { ReachError } from "@agent-reach/protocol";
import type { RedisConnection } from "./redis-connection.ts";

/** WAIT holds up the calls behind it, so a long wait is made of short ones. */
const sliceMs = 100;

/** Holds each commit's answer back until enough replicas have it, so that a failover to one of them keeps it. */
export class RedisReplicas {
  readonly #connection: RedisConnection;
  readonly #wanted: number;
  readonly #patienceMs: number;
  /** Set from a wait that failed until one that succeeds. */
  #shortage: ReachError | undefined;
  #waiting: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(connection: RedisConnection, wanted: number, patienceMs: number) {
    this.#connection = connection;
    this.#wanted = wanted;
    this.#patienceMs = patienceMs;
  }

  /**
   * A commit that fails after it was sent may have been applied; while replicas are known to lack, none is sent.
   * It is `repeated` if another primary may have applied it.
   */
  async confirmed<T>(commit: () => Promise<T>, repeated: boolean): Promise<T> {
    if (this.#shortage) throw this.#shortage;
    const { session } = this.#connection;
    const reply = await commit();
    await this.check();
    // WAIT speaks only for what its own connection wrote, and a new one may lead to another primary.
    if (!repeated && session === this.#connection.session) return reply;
    throw new ReachError(
      "UNAVAILABLE",
      `${this.#connection.name} reconnected before a write was replicated; try again`,
    );
  }

  /** Resolves once the replicas have all that was written before. Calls made during one wait share the next. */
  check(): Promise<void> {
    if (!this.#next) {
      this.#next = this.#waiting.then(() => {
        this.#next = undefined;
        return this.#wait();
      });
      this.#waiting = this.#next.catch(() => {});
    }
    return this.#next;
  }

  async #wait(): Promise<void> {
    const { client, name } = this.#connection;
    const until = performance.now() + (this.#shortage ? 0 : this.#patienceMs);
    let have: number;
    do {
      have = await client.wait(this.#wanted, sliceMs).catch((error) => {
        throw this.#connection.unavailable(error);
      });
    } while (have < this.#wanted && performance.now() < until);
    this.#shortage = undefined;
    if (have >= this.#wanted) return;
    this.#shortage = new ReachError(
      "UNAVAILABLE",
      `${name} has ${have} replicas that keep up, and REACH_REDIS_WAIT_REPLICAS asks for ${this.#wanted}; ` +
        "bring them back, or lower it",
    );
    throw this.#shortage;
  }
}
