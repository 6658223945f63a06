import { backoffMs, type Limits, messageOf, pause, ReachError } from "@agent-reach/protocol";
import { Redis } from "ioredis";
import { RedisClock } from "./redis-clock.ts";
import type { ScriptCall } from "./redis-layout.ts";

/** What may await a reply, in UTF-16 units, before further calls are refused. */
const maxUnansweredText = 256 * 1024 * 1024;
const closeMs = 1_000;

/** One connection, which keeps calls in order, comes back for ever, and fails calls at once while it is away. */
export class RedisConnection {
  readonly clock = new RedisClock();
  /** For messages: it has no password. */
  readonly name: string;
  readonly client: Redis;
  /** Counts the connections that were made. */
  session = 0;
  #lastError = "the connection closed";
  #unansweredText = 0;

  constructor(url: string, { requestTimeoutMs }: Limits) {
    const parsed = URL.parse(url);
    if (parsed?.protocol !== "redis:" && parsed?.protocol !== "rediss:") {
      throw new ReachError("INVALID_ARGUMENT", "REACH_REDIS_URL is not a Redis URL; write it as redis://HOST:PORT");
    }
    this.name = `Redis at ${parsed.host}`;
    this.client = new Redis(url, {
      lazyConnect: true,
      enableOfflineQueue: false,
      // Unanswered calls are sent again, in order, on the next connection; a commit's receipt makes that safe.
      maxRetriesPerRequest: null,
      connectTimeout: requestTimeoutMs,
      commandTimeout: requestTimeoutMs,
      socketTimeout: requestTimeoutMs,
      disconnectTimeout: 100,
      retryStrategy: (failures) => backoffMs(failures, 50, 1_000),
      // After a failover the address leads to the new primary, but an open socket still leads to the old one.
      reconnectOnError: (error) => error.message.includes("READONLY"),
    });
    this.client.on("error", (error) => {
      this.#lastError = messageOf(error);
    });
    this.client.on("ready", () => {
      this.session++;
      this.#lastError = "the connection closed";
    });
  }

  get connected(): boolean {
    return this.client.status === "ready";
  }

  /** Every script's reply begins with the server's time. */
  async run<Reply extends [now: number, ...unknown[]]>(script: string, { keys, args }: ScriptCall): Promise<Reply> {
    if (!this.connected) throw this.unavailable();
    if (this.#unansweredText > maxUnansweredText) {
      throw new ReachError("UNAVAILABLE", `${this.name} is too far behind with its answers; try again shortly`);
    }
    let text = script.length;
    for (const arg of args) text += arg.length;
    this.#unansweredText += text;
    const sentAt = performance.now();
    try {
      const reply = (await this.client.call("eval", [script, `${keys.length}`].concat(keys, args))) as Reply;
      this.clock.observe(reply[0], sentAt, performance.now());
      return reply;
    } catch (error) {
      throw this.unavailable(error);
    } finally {
      this.#unansweredText -= text;
    }
  }

  /** Gives unanswered calls a moment to finish. */
  async close(): Promise<void> {
    const quit = new AbortController();
    const done = (): void => quit.abort();
    this.client.quit().then(done, done);
    await pause(closeMs, quit.signal);
    this.client.disconnect();
  }

  unavailable(error?: unknown): ReachError {
    const said = messageOf(error);
    if (said.includes("OOM ")) {
      return new ReachError("UNAVAILABLE", `${this.name} is out of memory; raise its maxmemory, or let work drain`);
    }
    if (error instanceof Error && error.name === "ReplyError") {
      return new ReachError("UNAVAILABLE", `${this.name} refused the call: ${said}`);
    }
    const cause = this.connected ? said : this.#lastError;
    return new ReachError("UNAVAILABLE", `${this.name} does not answer (${cause}); check it and REACH_REDIS_URL`);
  }
}
