import { maxParents } from "@agent-reach/protocol";

/** Where one run of a handler stands in the context: what its next entry builds on, and what its next child carries. */
export class Lineage {
  /** The last entry that it wrote, or else the task's; empty if there is neither. */
  newest: string;
  /** What the run has given under each key of its own choosing. */
  readonly fingerprints = new Map<string, string>();
  /** The default keys of its writes that failed, by what those said. */
  readonly failedKeys = new Map<string, string[]>();
  /** Those that nothing it wrote builds on. There are several after awaited children, or writes made side by side. */
  readonly #tips = new Set<string>();

  /** So that a child whose result is awaited again is not linked again. */
  readonly #linkedChildren = new Set<string>();
  readonly #contextId: string;

  constructor(contextId: string) {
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
