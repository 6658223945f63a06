import { messageOf, type Observation, quote, ReachError } from "@agent-reach/protocol";
import { RedisConnection } from "../redis-connection.ts";
import { type Address, type RedisTarget, textOfAddress } from "../redis-url.ts";
import { type Guide, noneAnswered, type SlotRange } from "./guided.ts";
import type { Probe } from "./primary.ts";

interface Opinion {
  address: Address;
  /** Each failover has a higher one. */
  epoch: number;
}

/**
 * Asks every Sentinel, and believes the one that knows of the latest failover. So a deposed primary is left although it
 * still takes writes, and a Sentinel that was cut off with it leads nobody back. The one primary has the one slot, 0.
 */
export class SentinelGuide implements Guide {
  readonly name: string;
  readonly probe: Probe;
  readonly #target: RedisTarget;
  readonly #sentinels: RedisConnection[];
  #believed: Opinion | undefined;

  constructor(target: RedisTarget, probe: Probe, timeoutMs: number) {
    const { addresses, primaryName, sentinelLogin: login, tls } = target;
    this.name = `Redis ${quote(primaryName)} under the Sentinels at ${addresses.map(textOfAddress).join(",")}`;
    this.probe = probe;
    this.#target = target;
    this.#sentinels = addresses.map(
      (address) => new RedisConnection({ address, mode: "sentinel", login, db: 0, tls }, timeoutMs),
    );
  }

  slotOf(): number {
    return 0;
  }

  open(onNews: () => void): Promise<SlotRange[]> {
    for (const { client } of this.#sentinels) {
      // The next look would find the same, so a user that may not subscribe loses only time.
      client.on("ready", () => client.subscribe("+switch-master").catch(() => {})).on("message", onNews);
    }
    return this.#weigh(this.#sentinels.map((sentinel) => sentinel.open().then(() => this.#ask(sentinel))));
  }

  look(): Promise<SlotRange[]> {
    return this.#weigh(this.#sentinels.map((sentinel) => this.#ask(sentinel)));
  }

  async examine(): Promise<Observation[]> {
    const { primaryName } = this.#target;
    const faults = await Promise.all(
      this.#sentinels.map((sentinel) =>
        sentinel.ask("SENTINEL", "CKQUORUM", primaryName).then(
          () => [],
          (error) => (messageOf(error).includes("NOPERM") ? [] : [messageOf(error)]),
        ),
      ),
    );
    const nextStep = "bring every Sentinel back, since a failover needs most of them";
    const warnings = faults.flat().map((message) => ({ level: "warning", message, nextStep }) as const);
    const found = warnings.length > 0 ? warnings : [{ level: "ok", message: "every Sentinel answers" } as const];
    return found.map((observation) => ({ ...observation, check: "failover" }));
  }

  close(): void {
    for (const { client } of this.#sentinels) client.disconnect();
  }

  async #weigh(asked: Promise<Opinion>[]): Promise<SlotRange[]> {
    const results = await Promise.allSettled(asked);
    const opinions = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
    const [latest] = opinions.sort((a, b) => b.epoch - a.epoch);
    if (!latest) {
      const errors = results.map((result) => (result as PromiseRejectedResult).reason);
      throw noneAnswered(`the primary ${quote(this.#target.primaryName)}`, errors);
    }
    // Sentinels that are set up afresh count from 0 again, so a majority is believed whatever its epoch.
    if (!this.#believed || latest.epoch > this.#believed.epoch || 2 * opinions.length > asked.length) {
      this.#believed = latest;
    }
    return [{ first: 0, last: 0, primary: { ...this.#target, mode: "standalone", address: this.#believed.address } }];
  }

  async #ask(sentinel: RedisConnection): Promise<Opinion> {
    const { primaryName } = this.#target;
    // During a failover MASTER has the new epoch with the old address. The epoch is read first, so it is never the newer.
    const [state, found] = await Promise.all([
      sentinel.ask<string[]>("SENTINEL", "MASTER", primaryName).catch((error) => {
        if (!messageOf(error).includes("No such master")) throw error;
      }),
      sentinel.ask<[string, string] | null>("SENTINEL", "GET-MASTER-ADDR-BY-NAME", primaryName),
    ]);
    if (!state || !found) {
      const advice = 'end REACH_REDIS_URL with a name that "SENTINEL MASTERS" lists';
      throw new ReachError("INVALID_ARGUMENT", `${sentinel.name} knows no primary ${quote(primaryName)}; ${advice}`);
    }
    const epoch = Number(state[state.lastIndexOf("config-epoch") + 1]);
    return { address: { host: found[0], port: Number(found[1]) }, epoch };
  }
}
