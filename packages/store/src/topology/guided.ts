import { messageOf, type Observation, ReachError } from "@agent-reach/protocol";
import { examinePrimaries } from "../redis-checkup.ts";
import type { Endpoint } from "../redis-dialling.ts";
import { namespacePrefix } from "../redis-layout.ts";
import { textOfAddress } from "../redis-url.ts";
import { Lane, type LaneOptions } from "./lane.ts";
import { Primary, type PrimaryOptions, type Probe } from "./primary.ts";
import type { Send, Topology } from "./topology.ts";
import { Watch } from "./watch.ts";

export interface SlotRange {
  first: number;
  last: number;
  primary: Endpoint;
}

/** Knows which server is the primary of which slots. */
export interface Guide {
  readonly name: string;
  readonly probe: Probe;
  slotOf(prefix: string): number;
  /** The first look. `onNews` is called when another would show a change. */
  open(onNews: () => void): Promise<SlotRange[]>;
  look(): Promise<SlotRange[]>;
  examine(): Promise<Observation[]>;
  close(): void;
}

/**
 * Follows the primaries that Sentinels or a Cluster name, with one connection to each. ioredis's own clients for these
 * would not do: its Cluster redirects each call alone, which reorders them, and cannot send WAIT where a write went.
 * While the guide is away, the primaries stay as they were.
 */
export class GuidedServers implements Topology {
  readonly name: string;
  home: Primary | undefined;
  readonly #guide: Guide;
  readonly #options: PrimaryOptions;
  readonly #laneOptions: LaneOptions;
  readonly #watch: Watch;
  /** By address. */
  readonly #primaries = new Map<string, Primary>();
  readonly #lanes = new Map<number, Lane>();
  #ranges: SlotRange[] = [];
  #closed = false;

  constructor(guide: Guide, options: PrimaryOptions) {
    this.name = guide.name;
    this.#guide = guide;
    this.#options = options;
    this.#watch = new Watch(() => this.#follow(), options.warn);
    this.#laneOptions = {
      // By default 2 s, which is enough for an election, or for a usual slot to move.
      holdMs: options.limits.requestTimeoutMs / 5,
      onDoubt: () => this.#watch.wake(),
      unserved: () => this.#unserved(),
    };
  }

  open(): Promise<void> {
    return this.#watch.start(async () => {
      const found = this.#adopt(await this.#guide.open(() => this.#watch.wake()));
      await Promise.allSettled(found.map((primary) => primary.open()));
      if (!this.home?.ready()) throw this.home?.fault() ?? this.#unserved();
    });
  }

  run<Reply>(prefix: string, kind: "read" | "write", send: Send<Reply>): Promise<Reply> {
    const slot = this.#guide.slotOf(prefix);
    let lane = this.#lanes.get(slot);
    if (!lane) {
      lane = new Lane(this.#primaryOf(slot), this.#laneOptions);
      this.#lanes.set(slot, lane);
    }
    return lane.run(kind === "write", send);
  }

  async examine(): Promise<Observation[]> {
    return (await Promise.all([examinePrimaries(this.#primaries), this.#guide.examine()])).flat();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#watch.stop();
    this.#guide.close();
    await Promise.all([...this.#primaries.values()].map((primary) => primary.close()));
    this.#adopt([]);
  }

  async #follow(): Promise<void> {
    const ranges = await this.#guide.look();
    if (this.#closed) return;
    const { warn } = this.#options;
    for (const primary of this.#adopt(ranges)) {
      warn(`${primary.connection.name} is now a primary of ${this.name}`);
      primary.open().catch((error) => warn(messageOf(error)));
    }
  }

  /** Gives the primaries that are new, and yet to be opened. */
  #adopt(ranges: SlotRange[]): Primary[] {
    this.#ranges = ranges;
    const endpoints = new Map(ranges.map(({ primary }) => [textOfAddress(primary.address), primary]));
    for (const [address, primary] of this.#primaries) {
      if (endpoints.has(address)) continue;
      primary.abandon();
      this.#primaries.delete(address);
    }
    const found = [];
    for (const [address, endpoint] of endpoints) {
      if (this.#primaries.has(address)) continue;
      const primary = new Primary(endpoint, this.#guide.probe, this.#options);
      this.#primaries.set(address, primary);
      found.push(primary);
    }
    this.home = this.#primaryOf(this.#guide.slotOf(namespacePrefix("", "")));
    for (const [slot, lane] of this.#lanes) lane.moveTo(this.#primaryOf(slot));
    return found;
  }

  #primaryOf(slot: number): Primary | undefined {
    const range = this.#ranges.find(({ first, last }) => first <= slot && slot <= last);
    return range && this.#primaries.get(textOfAddress(range.primary.address));
  }

  #unserved(): ReachError {
    const cause = this.#closed
      ? "the connection is closed"
      : 'no primary has this slot; run "redis-cli --cluster check"';
    return new ReachError("UNAVAILABLE", `${this.name} cannot be used: ${cause}`);
  }
}

/** Of the failures of several addresses, a mistake in the settings says most. Otherwise all are named. */
export function noneAnswered(name: string, errors: unknown[]): unknown {
  const mistake = errors.find((error) => error instanceof ReachError && error.reason === "INVALID_ARGUMENT");
  return mistake ?? new ReachError("UNAVAILABLE", `${name} cannot be found: ${errors.map(messageOf).join(". ")}`);
}

/** A guide that hangs must be given up well before the calls that wait for its word. */
export const guideTimeoutMs = ({ limits }: PrimaryOptions): number => Math.min(2_500, limits.requestTimeoutMs);
