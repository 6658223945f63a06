import { messageOf } from "@agent-reach/protocol";
import { gauge, inTime, type Metric } from "@agent-reach/service-kit";
import type { Shared } from "../scope.ts";
import type { Space } from "../space.ts";
import { countersOf } from "./counters.ts";
import { gaugesOf, type Reading, readNamespace } from "./gauges.ts";
import { GaugeLease } from "./lease.ts";

/** For the lease, and then for the gauges. Together they leave over half of Prometheus's usual 10 s. */
const leasePatienceMs = 1_000;
const gaugesPatienceMs = 3_000;

/** A router's metrics. Nothing here runs between scrapes. */
export class Scrapes {
  readonly #shared: Shared;
  readonly #spaces: () => Space[];
  readonly #lease: GaugeLease;

  constructor(shared: Shared, replica: string, spaces: () => Space[]) {
    this.#shared = shared;
    this.#spaces = spaces;
    this.#lease = new GaugeLease(shared.store, replica, shared.limits.metricsLeaseMs);
  }

  /** The counters are given whatever becomes of the gauges. */
  async metrics(): Promise<Metric[]> {
    const { store, tally, limits } = this.#shared;
    const holds = store.ready() && (await inTime(this.#lease.take(), leasePatienceMs).catch(this.#leaveOut));
    const spaces = this.#spaces();
    const readings = holds ? await this.#read(spaces) : [];
    const known = new Map(spaces.map(({ scope, roster }) => [scope.namespace, roster.current.capabilities()]));
    return [
      ...countersOf(tally, known),
      gauge("reach_metrics_lease_held", "1 on the one router that gives the shared gauges.", [
        { labels: {}, value: holds ? 1 : 0 },
      ]),
      ...(holds ? gaugesOf(readings, limits) : []),
    ];
  }

  /** If the store is away, the lease runs out by itself. */
  async stop(): Promise<void> {
    await inTime(this.#lease.release(), leasePatienceMs).catch(() => {});
  }

  async #read(spaces: Space[]): Promise<Reading[]> {
    const reads = await Promise.allSettled(spaces.map((space) => inTime(readNamespace(space), gaugesPatienceMs)));
    const failure = reads.find((read) => read.status === "rejected");
    if (failure) this.#leaveOut(failure.reason);
    return reads.flatMap((read) => (read.status === "fulfilled" ? [read.value] : []));
  }

  readonly #leaveOut = (error: unknown): false => {
    this.#shared.log.warn(`shared gauges were left out of a scrape: ${messageOf(error)}`);
    return false;
  };
}
