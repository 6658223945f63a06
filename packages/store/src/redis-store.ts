import { randomBytes } from "node:crypto";
import { type Limits, messageOf, type Observation, pause, quote, ReachError } from "@agent-reach/protocol";
import { checkTransactions } from "./checks.ts";
import { examineRedis } from "./redis-checkup.ts";
import { decodeCommit, encodeCommit } from "./redis-commit.ts";
import { RedisConnection } from "./redis-connection.ts";
import { formatKey, namespacePrefix, receiptKey, redisFormat } from "./redis-layout.ts";
import { decodeRead, encodeRead, type ReadReply } from "./redis-read.ts";
import { RedisReplicas } from "./redis-replicas.ts";
import { commitScript, probeScript, readScript } from "./redis-scripts.ts";
import type { CommitResult, Query, Snapshot, Store, Transaction } from "./store.ts";

export interface RedisStoreOptions {
  url: string;
  /** Prefixes every key, so that meshes can share a server. */
  mesh: string;
  limits: Limits;
  warn: (message: string) => void;
  /** The replicas that must have a commit before it is answered. */
  waitReplicas?: number;
}

/** Half the life of a receipt, so that no commit outlives the proof that it was applied. */
const maxCommitAgeMs = 30_000;
/** Keeps the clock fresh, and finds a dead connection, while nothing else is asked. */
const probeIntervalMs = 1_000;

/** Fails with `UNAVAILABLE` if Redis is not there now. Later, it reconnects for ever. */
export async function openRedisStore(options: RedisStoreOptions): Promise<Store> {
  const connection = new RedisConnection(options.url, options.limits);
  const store = new RedisStore(connection, options);
  try {
    await connection.client.connect();
    await checkFormat(connection, options.mesh);
    await warnOfRisks(connection, options.warn);
    await store.start();
    return store;
  } catch (error) {
    const failure = error instanceof ReachError ? error : connection.unavailable(error);
    await store.close();
    throw failure;
  }
}

async function checkFormat({ client, name }: RedisConnection, mesh: string): Promise<void> {
  // Read first, because a full Redis refuses even a SET that would change nothing.
  const stored = await client.get(formatKey(mesh));
  if (stored === null) await client.set(formatKey(mesh), redisFormat, "NX");
  else if (stored !== `${redisFormat}`) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `${name} holds the mesh ${quote(mesh)} in store format ${quote(stored)}, and this version reads format ` +
        `${redisFormat}; upgrade agent-reach, or set another REACH_MESH_NAME`,
    );
  }
}

/** Not of fsync: most set-ups choose to sync each second, and the doctor says what that risks. */
async function warnOfRisks(connection: RedisConnection, warn: (message: string) => void): Promise<void> {
  for (const { level, check, message, nextStep } of await examineRedis(connection)) {
    if (level !== "ok" && check !== "fsync") warn(`${connection.name}: ${message}; ${nextStep}`);
  }
}

class RedisStore implements Store {
  readonly #connection: RedisConnection;
  readonly #options: RedisStoreOptions;
  readonly #replicas: RedisReplicas | undefined;
  readonly #closed = new AbortController();
  readonly #id = randomBytes(9).toString("base64url");
  #commits = 0;
  #probed = true;

  constructor(connection: RedisConnection, options: RedisStoreOptions) {
    this.#connection = connection;
    this.#options = options;
    const { waitReplicas, limits } = options;
    this.#replicas = waitReplicas
      ? new RedisReplicas(connection, waitReplicas, limits.requestTimeoutMs / 2)
      : undefined;
  }

  async start(): Promise<void> {
    await this.#probe();
    void this.#keepProbing();
  }

  get name(): string {
    return this.#connection.name;
  }

  examine(): Promise<Observation[]> {
    return examineRedis(this.#connection);
  }

  now(): number {
    return this.#connection.clock.now();
  }

  async read(namespace: string, query: Query): Promise<Snapshot> {
    const call = encodeRead(namespacePrefix(this.#options.mesh, namespace), query);
    return decodeRead(await this.#connection.run<ReadReply>(readScript, call), query);
  }

  async commit(namespace: string, transactions: readonly Transaction[]): Promise<CommitResult[]> {
    checkTransactions(transactions);
    if (transactions.length === 0) return [];
    const prefix = namespacePrefix(this.#options.mesh, namespace);
    // Nor may a commit land after its caller was told that it timed out, and has looked at what became of it.
    const lifeMs = Math.min(maxCommitAgeMs, this.#options.limits.requestTimeoutMs);
    const receiptAt = receiptKey(prefix, `${this.#id}${this.#commits++}`);
    const call = encodeCommit(prefix, receiptAt, this.#connection.clock.estimate() + lifeMs, transactions);
    const send = (): Promise<[number, string?]> => this.#connection.run(commitScript, call);
    const [, receipt] = await (this.#replicas?.confirmed(send) ?? send());
    if (receipt === undefined) {
      throw new ReachError("UNAVAILABLE", `${this.#connection.name} got a commit over ${lifeMs} ms late; try again`);
    }
    return decodeCommit(receipt, transactions.length);
  }

  ready(): boolean {
    return this.#probed && this.#connection.connected && !this.#closed.signal.aborted;
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await this.#connection.close();
  }

  async #probe(): Promise<void> {
    await this.#connection.run(probeScript, { keys: [formatKey(this.#options.mesh)], args: [] });
    await this.#replicas?.check();
  }

  async #keepProbing(): Promise<void> {
    const { signal } = this.#closed;
    for (
      await pause(probeIntervalMs, signal);
      !signal.aborted;
      await pause(this.#probed ? probeIntervalMs : 100, signal)
    ) {
      try {
        await this.#probe();
        this.#probed = true;
      } catch (error) {
        if (this.#probed && !signal.aborted) this.#options.warn(messageOf(error));
        this.#probed = false;
      }
    }
  }
}
