import { counter, type Loops, type Metric } from "@agent-reach/service-kit";
import { decodeInstance, expired, type InstanceState } from "./instance.ts";
import { home, type InstanceRef, keys, parseRef } from "./keys.ts";
import type { Parts } from "./parts.ts";

const pageSize = 2_000;

/** Declares silent instances dead, and in time erases those that have gone. Every replica runs one. */
export class Reaper {
  readonly #parts: Parts;
  readonly #intervalMs: number;
  /** A longer wait for the store, or a longer freeze of this process, may have kept renewals out. */
  readonly #maxGapMs: number;
  /** Since when, and until when, this replica is known to have been running and in touch with the store. */
  #watch: { since: number; until: number } | undefined;

  #nextLookAt = 0;
  #expiredCount = 0;

  constructor(parts: Parts) {
    const { leaseMs, heartbeatMs } = parts.limits;
    this.#parts = parts;
    this.#intervalMs = Math.min(500, leaseMs / 10);
    this.#maxGapMs = this.#intervalMs + (leaseMs - heartbeatMs) / 2;
  }

  start(loops: Loops): void {
    loops.every("checking leases", this.#intervalMs, async () => {
      if (performance.now() < this.#nextLookAt) return;
      const leftMs = await this.#expire().catch((error) => {
        this.noteOutage();
        throw error;
      });
      // No lease can run out before the oldest does, and the watch must have no gap.
      const restMs = Math.min(leftMs, this.#maxGapMs) / 2 - this.#intervalMs;
      this.#nextLookAt = performance.now() + restMs;
      if (restMs < 2 * this.#intervalMs) loops.stir();
    });
    // A loop of its own, since it needs SQL and leases must not wait for that.
    const eraseMs = Math.min(10_000, this.#parts.limits.goneInstanceMs);
    loops.every("erasing gone instances", eraseMs, () => this.#erase());
  }

  /** Gives everyone a full lease from when the store next answers. */
  noteOutage(): void {
    this.#watch = undefined;
    this.#nextLookAt = 0;
  }

  metrics(): Metric[] {
    const samples = [{ labels: {}, value: this.#expiredCount }];
    return [counter("reach_leases_expired_total", "Instances that went silent, and were declared dead.", samples)];
  }

  /** Gives how long the oldest lease had left. */
  async #expire(): Promise<number> {
    const { store, writer, limits } = this.#parts;
    const cutoff = store.now() - limits.leaseMs;
    const index = keys.leases;
    const { ranges } = await store.read(home, {
      ranges: [
        { index, max: cutoff, limit: pageSize },
        { index, limit: 1 },
      ],
    });
    const silent = (ranges[0] ?? []).map(({ member }) => member);
    const leftMs = (ranges[1]?.[0]?.score ?? Number.POSITIVE_INFINITY) - cutoff;
    const now = store.now();
    const since = this.#watch && now - this.#watch.until <= this.#maxGapMs ? this.#watch.since : now;
    this.#watch = { since, until: now };
    if (since > cutoff) return leftMs;
    await Promise.all(
      silent.map(parseRef).map(async ({ namespace, id }) => {
        let before: InstanceState | undefined;
        const after = await writer.update(namespace, id, (state, at) => {
          before = state;
          return expired(state, cutoff, at);
        });
        if (after !== before) this.#expiredCount++;
      }),
    );
    return leftMs;
  }

  async #erase(): Promise<void> {
    const { store, catalog, writer, revisions, limits } = this.#parts;
    const cutoff = store.now() - limits.goneInstanceMs;
    const { ranges } = await store.read(home, { ranges: [{ index: keys.gone, max: cutoff, limit: pageSize }] });
    const refs = (ranges[0] ?? []).map(({ member }) => member as InstanceRef);
    if (refs.length === 0) return;
    const { records } = await store.read(home, { records: refs.map(keys.instance) });
    const lastSeen = new Map<string, Map<string, number>>();
    for (const [i, record] of records.entries()) {
      if (!record) continue;
      const { namespace } = parseRef(refs[i] as InstanceRef);
      const { cardId, lastSeenAt } = decodeInstance(record.value);
      const cards = lastSeen.get(namespace) ?? new Map<string, number>();
      lastSeen.set(namespace, cards.set(cardId, Math.max(cards.get(cardId) ?? 0, lastSeenAt)));
    }
    for (const [namespace, cards] of lastSeen) {
      for (const [cardId, at] of cards) await catalog.markSeen(namespace, cardId, at);
      await revisions.catalogChanged(namespace);
    }
    await Promise.all(
      refs
        .map(parseRef)
        .map(({ namespace, id }) =>
          writer.update(namespace, id, (state) => ((state?.goneAt ?? Infinity) <= cutoff ? undefined : state)),
        ),
    );
    if (refs.length === pageSize) await this.#erase();
  }
}
