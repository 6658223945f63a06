import type { Guard } from "@agent-reach/store";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import { keys } from "../keys.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Scope } from "../scope.ts";
import { failure } from "../task/failures.ts";
import type { Attachments } from "./attachments.ts";
import { type Epoch, type Epochs, epochGuard } from "./epochs.ts";

interface Parts {
  ledger: Ledger;
  reader: Reader;
  epochs: Epochs;
  roster: RosterFollower;
  attachments: Attachments;
}

const checkMs = 1000;
const page = 256;
const maxHolders = 1_000_000;

/** Moves the work of instances that are gone. Any replica may do it, and any may finish what another began. */
export class Evictions {
  readonly #scope: Scope;
  readonly #parts: Parts;
  /** Since when this replica has been running and in touch with the store, and so able to take instances back. */
  #reachableSince: number | undefined;

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  start(): void {
    const { loops, limits } = this.#scope;
    loops.every("checking leases", Math.min(checkMs, limits.heartbeatMs), () => this.#evictLapsed());
  }

  async graceEnded(instance: string): Promise<void> {
    const found = await this.#parts.epochs.read(instance);
    // Since the timer was read, the instance may have come back, and even left again.
    if (found.safeUntil > this.#scope.store.now() || found.standing === "attached") {
      return this.#parts.epochs.resetGrace(instance, found);
    }
    if (this.#gaveAChance()) await this.#evict(instance, found);
    else await this.#parts.epochs.detach(instance, found.epoch);
  }

  /** Ends an attempt as lost. Gives false if `fence` no longer holds. */
  async lose(id: string, stamp: number, instance: string, why: string, fence: Guard): Promise<boolean> {
    const error = failure("AGENT_LOST", `instance ${instance} was lost while it held the task: ${why}`, true);
    const event = { type: "attempt-ended", stamp, ending: { outcome: "lost", error } } as const;
    const { result, task } = await this.#parts.ledger.apply(id, event, undefined, fence);
    if (result === "changed") this.#scope.log.warn({ taskId: id, traceId: task.record.traceId }, error.message);
    return result !== "fenced";
  }

  /** After an outage of the routers or the store, every instance is late through no fault of its own. */
  #gaveAChance(): boolean {
    const since = this.#reachableSince;
    return since !== undefined && performance.now() - since >= this.#scope.limits.reconnectGraceMs;
  }

  async #evictLapsed(): Promise<void> {
    const { reader, roster, epochs, attachments } = this.#parts;
    const since = this.#reachableSince;
    const holders = await reader
      .range({ index: keys.holders, max: this.#scope.store.now(), limit: maxHolders })
      .catch((error) => {
        this.#reachableSince = undefined;
        throw error;
      });
    this.#reachableSince = since ?? performance.now();
    if (epochs.crowd.isArriving(performance.now()) || !this.#gaveAChance()) return;
    const suspects = holders
      .map(({ member }) => member)
      .filter((id) => !roster.current.members.has(id) && !attachments.get(id));
    if (suspects.length === 0) return;
    // The epochs are read before the registry is asked, so an instance that returns in between is out of reach.
    const found = await Promise.all(suspects.map((id) => epochs.read(id)));
    const { members } = await roster.refresh();
    const now = this.#scope.store.now();
    await Promise.all(
      suspects.map((id, index) => {
        const epoch = found[index] as Epoch;
        return members.has(id) || epoch.safeUntil > now ? undefined : this.#evict(id, epoch);
      }),
    );
  }

  async #evict(instance: string, found: Epoch): Promise<void> {
    const why = found.standing === "attached" ? "its lease ran out" : "its stream closed, and it did not come back";
    const { epochs, reader } = this.#parts;
    const epoch = found.standing === "evicted" ? found.epoch : await epochs.evict(instance, found.epoch);
    if (epoch === undefined) return;
    const fence = epochGuard(instance, epoch);
    for (let more = true; more && !this.#scope.loops.signal.aborted; ) {
      const claims = await reader.range({ index: keys.held(instance), limit: page });
      const held = await Promise.all(claims.map(({ member, score }) => this.lose(member, score, instance, why, fence)));
      more = claims.length === page && !held.includes(false);
    }
    await epochs.forget(instance, epoch);
  }
}
