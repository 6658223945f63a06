import { ReachError } from "@agent-reach/protocol";
import { type CommitResult, openMemoryStore, type Store, type Transaction } from "@agent-reach/store";
import { maxFaultMs, type Plan } from "../plan.ts";
import type { Network } from "../world/network.ts";
import { Pipe, type Process } from "../world/process.ts";
import { epochMs, type World } from "../world/world.ts";

/** How far a client's estimate of the store's clock can be behind. */
const maxClockLagMs = 20;
/** How early something may seem to happen, since a replica goes by that estimate, in whole milliseconds. */
export const clockSlackMs = maxClockLagMs + 2;

/** The in-memory store as a server, which its clients reach over connections that fail as those to Redis do. */
export class StoreServer {
  readonly process: Process;
  /** For the checks, which meet no faults. */
  direct: Store;
  downUntil = 0;
  /** They run after each of the routers' transactions that was applied, and before the next. */
  readonly listeners: ((transaction: Transaction, result: CommitResult) => unknown)[] = [];
  readonly #world: World;
  readonly #plan: Plan;
  readonly #network: Network;

  constructor(network: Network, plan: Plan) {
    const { world } = network;
    this.process = world.spawn("store");
    this.#world = world;
    this.#plan = plan;
    this.#network = network;
    this.process.after(0, async () => {
      this.direct = await openMemoryStore({ now: () => epochMs + world.now });
    });
  }

  connect(client: Process): Store {
    const world = this.#world;
    const [up, down] = [new Pipe(this.process), new Pipe(client)];
    const lagMs = world.random.duration(0.1, maxClockLagMs);
    const call = <T>(work: () => Promise<T>, writes: boolean) =>
      new Promise<T>((resolve, reject) => client.alive && this.#call(client, up, down, work, writes, resolve, reject));
    return {
      now: () => Math.floor(epochMs + world.now - lagMs),
      read: (namespace, query) => call(() => this.direct.read(namespace, query), false),
      commit: (namespace, transactions) => {
        const sent = transactions.map(({ guards, writes }) => ({ guards: [...guards], writes: [...writes] }));
        return call(() => this.#commit(client, namespace, sent), true);
      },
      ready: () => world.now >= this.downUntil,
      close: async () => {},
    };
  }

  #call(client: Process, up: Pipe, down: Pipe, work, writes: boolean, resolve, reject): void {
    const world = this.#world;
    const { limits, strikes } = this.#plan;
    const fail = (why: string) => reject(new ReachError("UNAVAILABLE", `the store ${why}`));
    if (strikes("store call delayed")) world.random.pick([up, down]).stall(world.random.duration(5, 3000));
    // As on Redis, a call is never applied once its caller has been told that it timed out.
    const deadline = world.now + limits.requestTimeoutMs;
    up.send(async () => {
      const late = () => client.after(Math.max(0, deadline - world.now), () => fail("did not answer in time"));
      if (world.now >= deadline) return late();
      if (world.now < this.downUntil || strikes("store call failed")) return down.send(() => fail("is away"));
      const result = await work();
      if (writes && strikes("freeze between commit and publish")) client.freeze(world.random.duration(20, maxFaultMs));
      if (writes && strikes("crash between commit and publish")) this.#network.kill(client);
      else if (!writes || !strikes("store reply lost")) down.send(() => resolve(result));
      else if (world.random.chance(0.3)) late();
      else down.send(() => fail("closed the connection"));
    });
  }

  async #commit(client: Process, namespace: string, transactions: Transaction[]): Promise<CommitResult[]> {
    const results: CommitResult[] = [];
    for (const transaction of transactions) {
      const [result] = await this.direct.commit(namespace, [transaction]);
      results.push(result);
      if (namespace !== this.#plan.namespace) continue;
      this.#world.note(`for ${client.name} ${JSON.stringify(result)} ${JSON.stringify(transaction)}`);
      if (result.applied) for (const listen of this.listeners) await listen(transaction, result);
    }
    return results;
  }
}
