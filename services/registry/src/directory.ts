import { sharedRun } from "@agent-reach/service-kit";
import type { Store } from "@agent-reach/store";
import { type SealedCard, seal } from "./card.ts";
import type { Catalog, OfferingRow } from "./catalog.ts";
import { declaredCards } from "./config/declared-cards.ts";
import type { SealedConfig, Versions } from "./config/versions.ts";
import { decodeInstance, deregistered, type InstanceState, isLive } from "./instance.ts";
import type { InstanceWriter } from "./instance-writer.ts";
import { home, keys, refOf } from "./keys.ts";
import { revisionOf } from "./revisions.ts";

export interface ListedInstance {
  id: string;
  state: InstanceState;
  sealed: SealedCard;
}

/** A stored card, cut down to the capabilities that no later card took over and nobody forgot. */
export interface KnownCard {
  sealed: SealedCard;
  /** The id of the whole card. */
  origin: string;
  lastSeenAt: number;
}

/** One namespace, no older than its roster's `revision`. */
export interface View {
  revision: string;
  instances: ListedInstance[];
  known: KnownCard[];
  config: SealedConfig | undefined;
}

/** What the database holds of a namespace. The "catalog" revision covers both. */
interface Lasting {
  rows: OfferingRow[];
  config: SealedConfig | undefined;
}

/** A namespace that nobody asks about is dropped from memory after one to two of these. */
export const idleViewMs = 5 * 60_000;

/** Gives up-to-date views, and fetches for each only what has changed since the one before. */
export class Directory {
  /** Hears of every view that is given. */
  onView: (namespace: string, view: View) => void = () => {};
  readonly #store: Store;
  readonly #catalog: Catalog;
  readonly #versions: Versions;
  readonly #writer: InstanceWriter;
  #recent = new Map<string, NamespaceCache>();
  #idle = new Map<string, NamespaceCache>();

  constructor(store: Store, catalog: Catalog, versions: Versions, writer: InstanceWriter) {
    this.#store = store;
    this.#catalog = catalog;
    this.#versions = versions;
    this.#writer = writer;
  }

  /** No older than the call. */
  async view(namespace: string): Promise<View> {
    const view = await this.#cacheOf(namespace).view();
    this.onView(namespace, view);
    return view;
  }

  /** However seldom a namespace changes, its cards must be at hand when the database goes away. */
  keepLoaded(namespace: string): void {
    const cache = this.#cacheOf(namespace);
    // The next call makes up for a failure.
    if (!cache.loaded) cache.view().catch(() => {});
  }

  /** Whether this replica has read the card from the catalog, which never removes one. */
  hasCard(namespace: string, id: string): boolean {
    return this.#cacheOf(namespace).hasCard(id);
  }

  /** The configuration of each namespace that is in memory and has one. */
  configs(): Map<string, SealedConfig> {
    const caches = [...this.#idle, ...this.#recent];
    return new Map(caches.flatMap(([namespace, { config }]) => (config ? [[namespace, config]] : [])));
  }

  dropIdle(): void {
    this.#idle = this.#recent;
    this.#recent = new Map();
  }

  #cacheOf(namespace: string): NamespaceCache {
    const cache =
      this.#recent.get(namespace) ??
      this.#idle.get(namespace) ??
      new NamespaceCache(this.#store, this.#catalog, this.#versions, this.#writer, namespace);
    this.#recent.set(namespace, cache);
    return cache;
  }
}

class NamespaceCache {
  readonly view = sharedRun(() => this.#load());
  readonly #store: Store;
  readonly #catalog: Catalog;
  readonly #versions: Versions;
  readonly #writer: InstanceWriter;
  readonly #namespace: string;
  readonly #cards = new Map<string, SealedCard>();
  #instances = new Map<string, { version: number; state: InstanceState }>();
  #known: KnownCard[] = [];
  #config: SealedConfig | undefined;
  #declared: KnownCard[] = [];
  #catalogRevision = "";

  constructor(store: Store, catalog: Catalog, versions: Versions, writer: InstanceWriter, namespace: string) {
    this.#store = store;
    this.#catalog = catalog;
    this.#versions = versions;
    this.#writer = writer;
    this.#namespace = namespace;
  }

  get loaded(): boolean {
    return this.#catalogRevision !== "";
  }

  get config(): SealedConfig | undefined {
    return this.#config;
  }

  hasCard(id: string): boolean {
    return this.#cards.has(id);
  }

  /** Revisions are read first: what changes during the rest has a later one, and is fetched by the next load. */
  async #load(): Promise<View> {
    const namespace = this.#namespace;
    const { records, ranges } = await this.#store.read(home, {
      records: [keys.revision(namespace, "roster"), keys.revision(namespace, "catalog")],
      ranges: [{ index: keys.listed(namespace), limit: Infinity }],
    });
    await this.#loadInstances(ranges[0] ?? []);
    const catalogRevision = revisionOf(records[1]);
    const { rows, config } = (catalogRevision !== this.#catalogRevision && (await this.#readDatabase())) || {};
    if (rows) this.#learn(config);
    const needed = new Set(rows?.map((row) => row.card_id) ?? this.#known.map(({ origin }) => origin));
    for (const { state } of this.#instances.values()) needed.add(state.cardId);
    await this.#loadCards(needed);
    if (rows) {
      this.#known = this.#knownCards(rows);
      this.#catalogRevision = catalogRevision;
    }

    const instances: ListedInstance[] = [];
    const orphans: Promise<unknown>[] = [];
    for (const [id, { state }] of this.#instances) {
      const sealed = this.#cards.get(state.cardId);
      if (sealed) instances.push({ id, state, sealed });
      else if (isLive(state)) orphans.push(this.#endLease(id, state));
    }
    await Promise.all(orphans);
    // A view that lags the catalog has a revision that is never the current one, so routers go on asking.
    const lag = catalogRevision === this.#catalogRevision ? "" : " lagging";
    return {
      revision: revisionOf(records[0]) + lag,
      instances,
      known: [...this.#known, ...this.#declared],
      config: this.#config,
    };
  }

  #learn(config: SealedConfig | undefined): void {
    if (config?.id !== this.#config?.id) {
      const cards = config ? declaredCards(config.json) : [];
      this.#declared = cards.map((sealed) => ({ sealed, origin: sealed.id, lastSeenAt: 0 }));
    }
    this.#config = config;
  }

  /** While the database is away the last ones stand, so that instances can still come and go. */
  #readDatabase(): Promise<Lasting | undefined> {
    const read = async (): Promise<Lasting> => ({
      rows: await this.#catalog.offerings(this.#namespace),
      config: await this.#versions.sealed(this.#namespace, this.#config),
    });
    return this.loaded ? this.#catalog.unlessAway(read) : read();
  }

  /** A card is stored before its lease, so only a database that lost data lacks one. The lapse has it sent again. */
  #endLease(id: string, { cardId, epoch }: InstanceState): Promise<unknown> {
    return this.#writer.update(this.#namespace, id, (state, now) =>
      state?.cardId === cardId ? deregistered(state, epoch, now) : state,
    );
  }

  async #loadInstances(listed: { member: string; score: number }[]): Promise<void> {
    const earlier = this.#instances;
    const instances: typeof earlier = new Map();
    const stale: string[] = [];
    for (const { member: id, score: version } of listed) {
      const cached = earlier.get(id);
      if (cached?.version === version) instances.set(id, cached);
      else stale.push(id);
    }
    if (stale.length > 0) {
      const query = { records: stale.map((id) => keys.instance(refOf(this.#namespace, id))) };
      for (const [i, record] of (await this.#store.read(home, query)).records.entries()) {
        if (record) instances.set(stale[i] as string, { version: record.version, state: decodeInstance(record.value) });
      }
    }
    this.#instances = instances;
  }

  async #loadCards(needed: Set<string>): Promise<void> {
    const missing = [...needed].filter((id) => !this.#cards.has(id));
    for await (const sealed of this.#catalog.cards(this.#namespace, missing)) this.#cards.set(sealed.id, sealed);
    for (const id of this.#cards.keys()) if (!needed.has(id)) this.#cards.delete(id);
  }

  #knownCards(rows: OfferingRow[]): KnownCard[] {
    const byCard = new Map<string, { names: Set<string>; lastSeenAt: number }>();
    for (const row of rows) {
      const group = byCard.get(row.card_id) ?? { names: new Set(), lastSeenAt: 0 };
      byCard.set(row.card_id, group);
      group.names.add(row.capability);
      group.lastSeenAt = Math.max(group.lastSeenAt, row.last_seen_at_ms);
    }
    return [...byCard].flatMap(([origin, { names, lastSeenAt }]) => {
      const whole = this.#cards.get(origin);
      if (!whole) return [];
      const capabilities = whole.card.capabilities.filter(({ name }) => names.has(name));
      const intact = capabilities.length === whole.card.capabilities.length;
      return { origin, lastSeenAt, sealed: intact ? whole : seal({ ...whole.card, capabilities }) };
    });
  }
}
