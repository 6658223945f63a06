import { ReachError } from "@agent-reach/protocol";
import type { Mesh } from "@agent-reach/sdk";
import { Activity } from "./activity.ts";

/** Each is a stream that a router serves. */
const maxListeners = 16;
/** More than a line of any window. */
const keptLength = 500;

/** Follows the events of the running tasks that are in view. */
export class Listeners {
  readonly #mesh: Mesh;
  readonly #onEnded: () => void;
  readonly #open = new Map<string, { activity: Activity; stop: AbortController }>();

  constructor(mesh: Mesh, onEnded: () => void) {
    this.#mesh = mesh;
    this.#onEnded = onEnded;
  }

  activityOf(id: string): Activity | undefined {
    return this.#open.get(id)?.activity;
  }

  /** Listens to the first few of these, and to no others. */
  keep(ids: readonly string[]): void {
    const wanted = new Set(ids.slice(0, maxListeners));
    for (const [id, { stop }] of this.#open) {
      if (wanted.delete(id)) continue;
      stop.abort();
      this.#open.delete(id);
    }
    for (const id of wanted) void this.#listen(id);
  }

  async #listen(id: string): Promise<void> {
    const [activity, stop] = [new Activity(keptLength), new AbortController()];
    this.#open.set(id, { activity, stop });
    try {
      for await (const event of this.#mesh.task(id).watch({ signal: stop.signal })) activity.hear(event);
      this.#onEnded();
    } catch (error) {
      // Its line then goes without, and still has its state.
      if (!(error instanceof ReachError)) throw error;
    }
  }
}
