import { ChurnMap } from "@agent-reach/protocol";
import type { Task } from "../task/record.ts";

const maxBytes = 32 * 1024 * 1024;
const recordBytes = 1024;

/** Queued tasks that this replica expects to take, so that taking them needs no read. */
export class OfferCache {
  #young = new ChurnMap<string, Task>();
  #old = new ChurnMap<string, Task>();
  #bytes = 0;

  /** When it is full the newcomer is left out, since a queue gives up its oldest first. */
  add(task: Task): void {
    this.#remove(task.record.id);
    if (this.#bytes + bytesOf(task) > maxBytes) return;
    this.#young.set(task.record.id, task);
    this.#bytes += bytesOf(task);
  }

  /** Gives the task if it is the one that stood at this place, and not a copy from an earlier time in the queue. */
  take(id: string, place: number): Task | undefined {
    const task = this.#remove(id);
    return task?.record.place === place ? task : undefined;
  }

  /** Drops what was there at the previous call already: another replica took it, or it was canceled. */
  age(): void {
    for (const task of this.#old.values()) this.#bytes -= bytesOf(task);
    this.#old = this.#young;
    this.#young = new ChurnMap();
  }

  #remove(id: string): Task | undefined {
    const generation = this.#young.has(id) ? this.#young : this.#old;
    const task = generation.get(id);
    if (task) {
      generation.delete(id);
      this.#bytes -= bytesOf(task);
    }
    return task;
  }
}

function bytesOf({ record, input = record.input }: Task): number {
  return recordBytes + (input?.length ?? 0);
}
