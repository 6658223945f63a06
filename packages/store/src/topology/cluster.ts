import { type Observation, ReachError } from "@agent-reach/protocol";
import { Command } from "ioredis";
import { RedisConnection } from "../redis-connection.ts";
import { type Address, type RedisTarget, textOfAddress } from "../redis-url.ts";
import { type Guide, noneAnswered, type SlotRange } from "./guided.ts";

/** A node gives no host for itself if it knows none. */
type Node = [host: string | null, port: number];
type Slots = [first: number, last: number, primary: Node, ...replicas: Node[]][];

/**
 * Asks one node for as long as it answers and is with the majority, so that the slots never go back to what a slower
 * node believes. A view that is out of date only costs time, since every node refuses the keys that are not its own.
 */
export class ClusterGuide implements Guide {
  readonly name: string;
  readonly #target: RedisTarget;
  readonly #timeoutMs: number;
  /** Those of the URL, and then every node that was last heard of. */
  #candidates: Address[];
  #dials = 0;
  #source: { address: Address; connection: RedisConnection } | undefined;

  constructor(target: RedisTarget, timeoutMs: number) {
    this.name = `Redis Cluster at ${target.addresses.map(textOfAddress).join(",")}`;
    this.#target = target;
    this.#timeoutMs = timeoutMs;
    this.#candidates = target.addresses;
  }

  /** It names no key, which could lie in a slot that is moving. */
  async probe(connection: RedisConnection): Promise<void> {
    const sentAt = performance.now();
    const [seconds, micros] = await connection.ask<string[]>("TIME");
    connection.clock.observe(Number(seconds) * 1000 + Math.floor(Number(micros) / 1000), sentAt, performance.now());
    await checkState(connection);
  }

  slotOf(prefix: string): number {
    return new Command("get", [prefix]).getSlot() as number;
  }

  async open(): Promise<SlotRange[]> {
    const errors: unknown[] = [];
    while (errors.length < this.#target.addresses.length) {
      const ranges = await this.look().catch((error) => void errors.push(error));
      if (ranges) return ranges;
    }
    throw noneAnswered("Redis Cluster", errors);
  }

  async look(): Promise<SlotRange[]> {
    try {
      const { address, connection } = this.#source ?? (await this.#dialNext());
      const [, slots] = await Promise.all([checkState(connection), connection.ask<Slots>("CLUSTER", "SLOTS")]);
      const addressOf = ([host, port]: Node): Address => ({ host: host || address.host, port });
      const all = [...this.#target.addresses, ...slots.flatMap(([, , ...nodes]) => nodes.map(addressOf))];
      this.#candidates = [...new Map(all.map((one) => [textOfAddress(one), one])).values()];
      return slots.map(([first, last, node]) => ({
        first,
        last,
        primary: { ...this.#target, address: addressOf(node) },
      }));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Hosted servers often forbid CONFIG. */
  async examine(): Promise<Observation[]> {
    const setting = "cluster-require-full-coverage";
    const reply = await this.#source?.connection.ask<string[]>("CONFIG", "GET", setting).catch(() => {});
    if (reply?.[1] !== "yes") return [];
    const message = `${setting} is yes, so the loss of one shard stops every namespace`;
    return [{ level: "warning", check: "failover", message, nextStep: `set "${setting} no" on every node` }];
  }

  close(): void {
    this.#source?.connection.client.disconnect();
    this.#source = undefined;
  }

  async #dialNext(): Promise<{ address: Address; connection: RedisConnection }> {
    const address = this.#candidates[this.#dials++ % this.#candidates.length] as Address;
    const source = { address, connection: new RedisConnection({ ...this.#target, address }, this.#timeoutMs) };
    this.#source = source;
    await source.connection.open();
    return source;
  }
}

async function checkState(connection: RedisConnection): Promise<void> {
  if ((await connection.ask<string>("CLUSTER", "INFO")).includes("cluster_state:ok")) return;
  const advice = 'unless a failover is under way, run "redis-cli --cluster check"';
  throw new ReachError("UNAVAILABLE", `${connection.name} says that its Cluster is down; ${advice}`);
}
