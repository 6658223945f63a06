import { backoffMs, messageOf, pause, ReachError } from "@agent-reach/protocol";
import { Redis } from "ioredis";
import { RedisClock } from "./redis-clock.ts";
import { adviceOn, type Endpoint, tlsOptionsOf } from "./redis-dialling.ts";
import { Eval } from "./redis-eval.ts";
import type { ScriptCall } from "./redis-layout.ts";
import { type RedisMode, textOfAddress, urlForms } from "./redis-url.ts";

/** What may await a reply before further calls are refused. */
const maxUnansweredBytes = 256 * 1024 * 1024;
const closeMs = 1_000;
const modeNames: Record<RedisMode, string> = {
  standalone: "a single server",
  sentinel: "a Sentinel",
  cluster: "a node of a Cluster",
};

/** The server did not run the call, because the keys are not, or not just now, its own. */
export class TurnedAway extends ReachError {}

/** One connection, which keeps calls in order, comes back for ever, and fails calls at once while it is away. */
export class RedisConnection {
  readonly clock = new RedisClock();
  /** For messages: it has no password. */
  readonly name: string;
  readonly client: Redis;
  /** Counts the connections that were made. */
  session = 0;
  readonly #endpoint: Endpoint;
  #lastError = "the connection closed";
  #unansweredBytes = 0;

  constructor(endpoint: Endpoint, timeoutMs: number) {
    const { address, login, db, mode } = endpoint;
    this.#endpoint = endpoint;
    this.name = `${mode === "sentinel" ? "Sentinel" : "Redis"} at ${textOfAddress(address)}`;
    this.client = new Redis({
      ...address,
      ...login,
      db,
      tls: tlsOptionsOf(endpoint),
      // The check is an INFO, which a Sentinel's users are seldom allowed.
      enableReadyCheck: mode !== "sentinel",
      lazyConnect: true,
      enableOfflineQueue: false,
      // Unanswered calls are sent again, in order, on the next connection; a commit's receipt makes that safe.
      maxRetriesPerRequest: null,
      connectTimeout: timeoutMs,
      commandTimeout: timeoutMs,
      socketTimeout: timeoutMs,
      disconnectTimeout: 100,
      retryStrategy: (failures) => backoffMs(failures, 50, 1_000),
      // After a failover the address leads to the new primary, but an open socket still leads to the old one.
      reconnectOnError: (error) => error.message.includes("READONLY"),
    });
    this.client.on("error", (error) => {
      this.#lastError = causeOf(error);
    });
    this.client.on("ready", () => {
      this.session++;
      this.#lastError = "the connection closed";
    });
  }

  get connected(): boolean {
    return this.client.status === "ready";
  }

  /** Dials for the first time. If that fails it goes on dialling, until it is closed. */
  async open(): Promise<void> {
    await this.client.connect().catch((error) => Promise.reject(this.unavailable(error)));
    const hello = await this.ask<unknown[]>("HELLO");
    const mode = hello[hello.indexOf("mode") + 1] as RedisMode;
    if (mode !== this.#endpoint.mode && Object.hasOwn(modeNames, mode)) {
      const advice = `write REACH_REDIS_URL as ${urlForms[mode]}`;
      throw new ReachError("INVALID_ARGUMENT", `${this.name} turns out to be ${modeNames[mode]}; ${advice}`);
    }
    // When its own SELECT fails, ioredis carries on in database 0.
    if (this.#endpoint.db > 0) await this.ask("SELECT", `${this.#endpoint.db}`);
  }

  /** One plain command. */
  async ask<Reply>(command: string, ...args: string[]): Promise<Reply> {
    return (await this.client.call(command, args).catch((error) => Promise.reject(this.unavailable(error)))) as Reply;
  }

  /** Every script's reply begins with the server's time. */
  async run<Reply extends [now: number, ...unknown[]]>(script: string, call: ScriptCall): Promise<Reply> {
    if (!this.connected) throw this.unavailable();
    if (this.#unansweredBytes > maxUnansweredBytes) {
      throw new ReachError("UNAVAILABLE", `${this.name} is too far behind with its answers; try again shortly`);
    }
    const command = new Eval(script, call);
    this.#unansweredBytes += command.byteLength;
    const sentAt = performance.now();
    try {
      const reply = (await this.client.sendCommand(command)) as Reply;
      this.clock.observe(reply[0], sentAt, performance.now());
      return reply;
    } catch (error) {
      throw this.unavailable(error);
    } finally {
      this.#unansweredBytes -= command.byteLength;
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
    const said = causeOf(error);
    if (said.includes("OOM ")) {
      return new ReachError("UNAVAILABLE", `${this.name} is out of memory; raise its maxmemory, or let work drain`);
    }
    if (/^(ASK|TRYAGAIN) /.test(said)) {
      return new TurnedAway("UNAVAILABLE", `${this.name} is moving this namespace to another shard; try again shortly`);
    }
    if (error instanceof Error && error.name === "ReplyError") {
      const Refusal = /^(MOVED|CLUSTERDOWN|READONLY) /.test(said) ? TurnedAway : ReachError;
      return new Refusal("UNAVAILABLE", `${this.name} refused the call: ${said}`);
    }
    if (this.connected && error === undefined) {
      return new ReachError(
        "UNAVAILABLE",
        `${this.name} is connected, but not yet known to take calls; try again shortly`,
      );
    }
    const cause = this.connected ? said : this.#lastError;
    const advice = adviceOn(cause, this.#endpoint);
    return new ReachError("UNAVAILABLE", `${this.name} does not answer (${cause}); ${advice}`);
  }
}

/** Redis repeats the arguments of a command that it does not know, which may be a password. OpenSSL names its source. */
function causeOf(error: unknown): string {
  return messageOf(error)
    .replace(/, with args beginning with.*/s, "")
    .replace(/^.*:SSL routines:\w*:([^:]+).*/s, "$1");
}
