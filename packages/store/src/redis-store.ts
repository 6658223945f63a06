import { randomBytes } from "node:crypto";
import { type Observation, quote, ReachError } from "@agent-reach/protocol";
import { checkTransactions } from "./checks.ts";
import { StoreClock, shiftable, shiftedBy } from "./redis-clock.ts";
import { decodeCommit, encodeCommit } from "./redis-commit.ts";
import { formatKey, namespacePrefix, receiptKey, redisFormat } from "./redis-layout.ts";
import { decodeRead, encodeRead, type ReadReply } from "./redis-read.ts";
import { commitScript, probeScript, readScript } from "./redis-scripts.ts";
import { parseRedisUrl, type RedisAccess } from "./redis-url.ts";
import type { CommitResult, Query, Snapshot, Store, Transaction } from "./store.ts";
import { ClusterGuide } from "./topology/cluster.ts";
import { GuidedServers, guideTimeoutMs } from "./topology/guided.ts";
import type { PrimaryOptions, Probe } from "./topology/primary.ts";
import { SentinelGuide } from "./topology/sentinel.ts";
import { SingleServer } from "./topology/single.ts";
import type { Topology } from "./topology/topology.ts";

export interface RedisStoreOptions extends PrimaryOptions {
  url: string;
  access?: RedisAccess;
  /** Prefixes every key, so that meshes can share a server. */
  mesh: string;
}

/** Half the life of a receipt, so that no commit outlives the proof that it was applied. */
const maxCommitAgeMs = 30_000;
const shiftedCommitScript = shiftable(commitScript);

/** Fails with `UNAVAILABLE` if Redis is not there now. Later, it reconnects for ever. */
export async function openRedisStore(options: RedisStoreOptions): Promise<Store> {
  const topology = topologyOf(options);
  const store = new RedisStore(topology, options);
  try {
    await topology.open();
    // The clock learns which server to follow as it is read, and that one may be away by the next reading.
    store.now();
    await checkFormat(topology, options.mesh);
    await warnOfRisks(topology, options.warn);
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}

function topologyOf(options: RedisStoreOptions): Topology {
  const target = parseRedisUrl(options.url, options.access);
  const probe: Probe = (connection) => connection.run(probeScript, { keys: [formatKey(options.mesh)], args: [] });
  if (target.mode === "standalone") return new SingleServer(target, probe, options);
  const timeoutMs = guideTimeoutMs(options);
  const guide =
    target.mode === "sentinel" ? new SentinelGuide(target, probe, timeoutMs) : new ClusterGuide(target, timeoutMs);
  return new GuidedServers(guide, options);
}

async function checkFormat(topology: Topology, mesh: string): Promise<void> {
  const stored = await topology.run(namespacePrefix(mesh, ""), "write", async ({ connection }) => {
    // Read first, because a full Redis refuses even a SET that would change nothing.
    const found = await connection.ask<string | null>("GET", formatKey(mesh));
    if (found === null) await connection.ask("SET", formatKey(mesh), `${redisFormat}`, "NX");
    return found;
  });
  if (stored === null || stored === `${redisFormat}`) return;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `${topology.name} holds the mesh ${quote(mesh)} in store format ${quote(stored)}, and this version reads format ` +
      `${redisFormat}; upgrade agent-reach, or set another REACH_MESH_NAME`,
  );
}

/** Not of fsync: most set-ups choose to sync each second, and the doctor says what that risks. */
async function warnOfRisks(topology: Topology, warn: (message: string) => void): Promise<void> {
  for (const { level, check, message, nextStep } of await topology.examine()) {
    if (level !== "ok" && check !== "fsync") warn(`${topology.name}: ${message}; ${nextStep}`);
  }
}

class RedisStore implements Store {
  readonly name: string;
  readonly #topology: Topology;
  readonly #options: RedisStoreOptions;
  readonly #clock: StoreClock;
  readonly #id = randomBytes(9).toString("base64url");
  #commits = 0;
  #closed = false;

  constructor(topology: Topology, options: RedisStoreOptions) {
    this.name = topology.name;
    this.#topology = topology;
    this.#options = options;
    this.#clock = new StoreClock(() => {
      const { home } = topology;
      return home?.awaySince === undefined ? home?.connection.clock : undefined;
    });
  }

  examine(): Promise<Observation[]> {
    return this.#topology.examine();
  }

  now(): number {
    return this.#clock.now();
  }

  async read(namespace: string, query: Query): Promise<Snapshot> {
    const prefix = namespacePrefix(this.#options.mesh, namespace);
    const call = encodeRead(prefix, query);
    const reply = this.#topology.run(prefix, "read", ({ connection }) => connection.run<ReadReply>(readScript, call));
    return decodeRead(await reply, query);
  }

  async commit(namespace: string, transactions: readonly Transaction[]): Promise<CommitResult[]> {
    checkTransactions(transactions);
    if (transactions.length === 0) return [];
    const prefix = namespacePrefix(this.#options.mesh, namespace);
    // Nor may a commit land after its caller was told that it timed out, and has looked at what became of it.
    const lifeMs = Math.min(maxCommitAgeMs, this.#options.limits.requestTimeoutMs);
    const endOfLife = performance.now() + lifeMs;
    const receiptAt = receiptKey(prefix, `${this.#id}${this.#commits++}`);
    let voidAfter = Number.POSITIVE_INFINITY;
    return this.#topology.run(prefix, "write", async ({ connection, replicas }, repeated) => {
      // A successor whose clock is ahead drops the receipt early, so it must find the commit void as early.
      voidAfter = Math.min(voidAfter, connection.clock.estimate(endOfLife));
      const shift = this.#clock.shiftOf(connection.clock);
      const call = encodeCommit(prefix, receiptAt, voidAfter + shift, transactions);
      const send = (): Promise<[number, string?]> =>
        shift === 0 ? connection.run(commitScript, call) : connection.run(shiftedCommitScript, shiftedBy(shift, call));
      const [time, receipt] = await (replicas?.confirmed(send, repeated) ?? send());
      if (receipt === undefined) {
        throw new ReachError("UNAVAILABLE", `${connection.name} got a commit over ${lifeMs} ms late; try again`);
      }
      this.#clock.show(time + shift);
      return decodeCommit(receipt, transactions);
    });
  }

  ready(): boolean {
    return !this.#closed && (this.#topology.home?.ready() ?? false);
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#topology.close();
  }
}
