import { createHash } from "node:crypto";
import { quote, ReachError } from "@agent-reach/protocol";
import { isRefusal } from "../caller/pending.ts";
import type { CurrentTask } from "../connection/current-task.ts";
import type { NewEntry } from "./writer.ts";

/**
 * What one write of a handler is known by within its task: the key that it was given, or else what it says and how
 * often this run has said that. The parents that the mesh chose do not count, since a run that goes in another order
 * would be given others.
 */
export class WriteKey {
  readonly #task: CurrentTask;
  readonly #given: string | undefined;
  readonly #described: string;
  #undo: ((error: unknown) => void) | undefined;

  constructor(entry: NewEntry, task: CurrentTask) {
    const { type = "note", summary, tags, parents, project, retention, visibleTo, key } = entry;
    this.#task = task;
    this.#given = key;
    this.#described = JSON.stringify([type, summary, tags, parents, project, retention, visibleTo]);
  }

  /** `content` is its JSON, or the digest that an upload gave. */
  take(content: string): string {
    const fingerprint = createHash("sha256").update(this.#described).update(content).digest("hex");
    return this.#given === undefined ? this.#takeNext(fingerprint) : this.#takeGiven(this.#given, fingerprint);
  }

  /** For a write that failed, so that the handler's next try at it counts as the same write. */
  giveBack(error: unknown): void {
    this.#undo?.(error);
  }

  #takeNext(fingerprint: string): string {
    const { failedKeys } = this.#task.lineage;
    const key = failedKeys.get(fingerprint)?.pop() ?? `${fingerprint}#${this.#task.occurrence(fingerprint)}`;
    this.#undo = () => failedKeys.get(fingerprint)?.push(key) ?? failedKeys.set(fingerprint, [key]);
    return key;
  }

  #takeGiven(key: string, fingerprint: string): string {
    const { fingerprints } = this.#task.lineage;
    const earlier = fingerprints.get(key);
    if (earlier === fingerprint) return key;
    if (earlier !== undefined) {
      const message = `this handler has already written another entry under the key ${quote(key)}; give each its own`;
      throw new ReachError("IDEMPOTENCY_CONFLICT", message);
    }
    fingerprints.set(key, fingerprint);
    // After an outage the entry may be stored all the same.
    this.#undo = (error) => isRefusal(error) && fingerprints.delete(key);
    return key;
  }
}
