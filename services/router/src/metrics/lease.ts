import { sharedRun } from "@agent-reach/service-kit";
import type { Store, Write } from "@agent-reach/store";
import { checkFormat } from "../format.ts";
import { directory } from "../keys.ts";

const format = 1;
const key = "metrics-lease";
/** Two Prometheus servers that take turns leave gaps of two lengths. */
const keptScrapes = 4;
/** For a scrape that comes late. */
const slack = 1.2;

/**
 * Says which replica gives the gauges that all could read from the store, so that a sum counts them once. Only a
 * scrape takes or renews it, so a replica that nobody scrapes never holds it.
 */
export class GaugeLease {
  readonly #store: Store;
  readonly #value: string;
  readonly #leaseMs: number;
  /** Of the record, as this replica last wrote it. */
  #version: number | undefined;
  #scrapedAt: number[] = [];
  #released = false;
  /** A release waits for the renewal that is under way. */
  readonly #settle = sharedRun(() => (this.#released ? this.#leave() : this.#renew()));

  constructor(store: Store, replica: string, leaseMs: number) {
    this.#store = store;
    this.#value = JSON.stringify({ v: format, replica });
    this.#leaseMs = leaseMs;
  }

  /** For each scrape. Gives whether this replica holds it. */
  take(): Promise<boolean> {
    if (!this.#released) this.#scrapedAt = [...this.#scrapedAt, performance.now()].slice(-keptScrapes);
    return this.#settle();
  }

  async release(): Promise<void> {
    this.#released = true;
    await this.#settle();
  }

  async #renew(): Promise<boolean> {
    const [stored] = (await this.#store.read(directory.namespace, { records: [key] })).records;
    if (stored) checkFormat("the lease on shared gauges", (JSON.parse(stored.value) as { v: number }).v, format);
    if (stored && stored.value !== this.#value) return false;
    const before = stored?.version ?? 0;
    // It rises even if the record has expired, so that no former holder's guard can hold.
    const version = Math.max(before + 1, this.#store.now());
    const taken = await this.#commit(before, { op: "put", key, version, value: this.#value, ttlMs: this.#leaseMs });
    if (taken) this.#version = version;
    return taken;
  }

  /** Prometheus counts a replica's last values until it next tries to scrape it, so the lease lasts until then. */
  async #leave(): Promise<false> {
    const version = this.#version;
    this.#version = undefined;
    if (version === undefined) return false;
    const times = this.#scrapedAt;
    const intervalMs = Math.max(0, ...times.slice(1).map((at, i) => at - (times[i] ?? at)));
    const sinceMs = performance.now() - (times.at(-1) ?? 0);
    const ttlMs = Math.ceil(Math.min(this.#leaseMs, slack * intervalMs) - sinceMs);
    const value = this.#value;
    await this.#commit(version, ttlMs > 0 ? { op: "put", key, version, value, ttlMs } : { op: "delete", keys: [key] });
    return false;
  }

  async #commit(version: number, write: Write): Promise<boolean> {
    const transaction = { guards: [{ on: "version", key, version } as const], writes: [write] };
    const [result] = await this.#store.commit(directory.namespace, [transaction]);
    return result?.applied === true;
  }
}
