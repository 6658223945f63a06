import { maxParents } from "@agent-reach/protocol";

/** How a fork differs from the lineage that it was taken from. */
export interface LineageChange {
  addedIds: string[];
  builtOnIds: string[];
  /** Empty if it wrote nothing itself. */
  newestId: string;
}

/** Where one run of a handler stands in the context: what its next entry builds on, and what its next child carries. */
export class Lineage {
  /** The last entry that it wrote, or else the task's; empty if there is neither. */
  newest: string;
  /** What the run has given under each key of its own choosing. */
  readonly fingerprints: Map<string, string>;
  /** The default keys of its writes that failed, by what those said. */
  readonly failedKeys = new Map<string, string[]>();
  /** Those that nothing it wrote builds on. There are several after awaited children, or writes made side by side. */
  readonly #tips = new Set<string>();

  /** So that a child whose result is awaited again is not linked again. */
  readonly #linkedChildren = new Set<string>();
  readonly #contextId: string;
  #forkedAt: readonly string[] = [];

  constructor(contextId: string, fingerprints: Map<string, string> = new Map()) {
    this.fingerprints = fingerprints;
    this.#contextId = contextId;
    this.newest = contextId;
    if (contextId !== "") this.#tips.add(contextId);
  }

  /** Any past the limit are left for the entry after. */
  nextParents(): string[] {
    const parents = [];
    for (const id of this.#tips) if (parents.push(id) === maxParents) break;
    return parents;
  }

  /** What its parent should build on. */
  lastEntries(): string[] {
    return this.nextParents().filter((id) => id !== this.#contextId);
  }

  /** One that starts where this stands, and goes its own way. */
  fork(): Lineage {
    const fork = new Lineage(this.newest, this.fingerprints);
    fork.#forkedAt = this.nextParents();
    fork.#tips.clear();
    for (const id of fork.#forkedAt) fork.#tips.add(id);
    return fork;
  }

  /** Undefined for a fork that has not moved. */
  change(): LineageChange | undefined {
    const before = new Set(this.#forkedAt);
    const addedIds = [...this.#tips].filter((id) => !before.has(id)).slice(0, maxParents);
    if (addedIds.length === 0) return undefined;
    const builtOnIds = this.#forkedAt.filter((id) => !this.#tips.has(id));
    return { addedIds, builtOnIds, newestId: this.newest === this.#contextId ? "" : this.newest };
  }

  merge({ addedIds, builtOnIds, newestId }: LineageChange): void {
    for (const id of builtOnIds) this.#tips.delete(id);
    for (const id of addedIds) this.#tips.add(id);
    if (newestId) this.newest = newestId;
  }

  childWrote(childId: string, entryIds: readonly string[]): void {
    if (this.#linkedChildren.has(childId)) return;
    this.#linkedChildren.add(childId);
    for (const id of entryIds) this.#tips.add(id);
  }

  wrote(id: string, parents: readonly string[]): void {
    for (const parent of parents) this.#tips.delete(parent);
    this.#tips.add(id);
    this.newest = id;
  }
}
