import { randomBytes } from "node:crypto";
import { onBeat, pause, ReachError } from "@agent-reach/protocol";
import type { Loops } from "@agent-reach/service-kit";
import { sharedRun } from "@agent-reach/service-kit";
import type { Store, Versioned, Write } from "@agent-reach/store";
import { home, keys } from "./keys.ts";

/** `roster`: what routers need. `status`: what `WatchInstances` shows. `catalog`: the rows in SQL. */
export type Topic = "roster" | "status" | "catalog" | "config" | "tokens";

/** The namespace of the topics `config` and `tokens`, which change with any namespace's. No user can name it. */
export const wholeMesh = "";

/** How soon a change made through another replica is seen, or else in a second if all was quiet. It costs one read. */
const pollMs = 250;

interface Watcher {
  key: string;
  latest: string | undefined;
  wake: AbortController;
}

/** Never empty, which is what a router knows at first. */
export const revisionOf = (record: Versioned | undefined): string => record?.value ?? "none";

/** A revision is a token that is never used twice. It is written with no guard, so writers never contend for it. */
export class Revisions {
  readonly #store: Store;
  readonly #loops: Loops;
  readonly #watchers = new Set<Watcher>();
  readonly #prefix = randomBytes(9).toString("base64url");
  readonly #poll = sharedRun(() => this.#tellWatchers());
  #count = 0;

  constructor(store: Store, loops: Loops) {
    this.#store = store;
    this.#loops = loops;
    loops.every("following the registry's changes", pollMs, this.#poll);
  }

  /** Call `changed` once this is committed. */
  advance(namespace: string, topic: Topic): Write {
    return { op: "put", key: keys.revision(namespace, topic), version: 1, value: `${this.#prefix}${this.#count++}` };
  }

  changed(): void {
    // The loop reports a failure, and makes up for it.
    this.#poll().catch(() => {});
  }

  configChanged(namespace: string): Promise<void> {
    return this.catalogChanged(namespace, this.advance(wholeMesh, "config"));
  }

  async tokensChanged(): Promise<void> {
    await this.#store.commit(home, [{ guards: [], writes: [this.advance(wholeMesh, "tokens")] }]);
    this.changed();
  }

  async catalogChanged(namespace: string, ...more: Write[]): Promise<void> {
    const writes = [this.advance(namespace, "catalog"), this.advance(namespace, "roster"), ...more];
    await this.#store.commit(home, [{ guards: [], writes }]);
    this.changed();
  }

  async current(namespace: string, topic: Topic): Promise<string> {
    const { records } = await this.#store.read(home, { records: [keys.revision(namespace, topic)] });
    return revisionOf(records[0]);
  }

  /** Yields the revision at once, on a change, and after `heartbeatMs` of quiet. A slow reader gets only the latest. */
  async *watch(namespace: string, topic: Topic, heartbeatMs: number, signal: AbortSignal): AsyncGenerator<string> {
    const watcher: Watcher = { key: keys.revision(namespace, topic), latest: undefined, wake: new AbortController() };
    const wake = (): void => watcher.wake.abort();
    const ends = [signal, this.#loops.signal];
    for (const end of ends) end.addEventListener("abort", wake);
    this.#watchers.add(watcher);
    try {
      await this.#poll();
      while (!signal.aborted) {
        if (this.#loops.signal.aborted) throw new ReachError("UNAVAILABLE", "this registry is stopping; use another");
        watcher.wake = new AbortController();
        yield watcher.latest as string;
        await pause(onBeat(heartbeatMs), watcher.wake.signal);
      }
    } finally {
      this.#watchers.delete(watcher);
      for (const end of ends) end.removeEventListener("abort", wake);
    }
  }

  async #tellWatchers(): Promise<void> {
    const watchers = [...this.#watchers];
    if (watchers.length === 0) return;
    const { records } = await this.#store.read(home, { records: watchers.map(({ key }) => key) });
    for (const [i, watcher] of watchers.entries()) {
      const revision = revisionOf(records[i]);
      if (watcher.latest === revision) continue;
      this.#loops.stir();
      watcher.latest = revision;
      watcher.wake.abort();
    }
  }
}
