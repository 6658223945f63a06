import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Scope } from "../scope.ts";
import type { Queue } from "./takers.ts";

interface Head {
  /** When the first task joined the queue, on the store's clock. A later head has waited no longer. */
  since: number;
  /** Until then it stands for the tasks behind it too. */
  freshUntil: number;
  alarm?: { at: number; timer: NodeJS.Timeout } | undefined;
}

/** What a queue's first task is known to have waited, and the most that it may have. */
export interface HeadWait {
  leastMs: number;
  mostMs: number;
}

export const lookAgainMs = 100;
/** It outlasts the next look, so that what is known has no gaps. */
const freshMs = 3 * lookAgainMs;

/**
 * Finds out how long a queue's first task has waited, for the instances that may take it only after a time. So a task
 * that waits for a better instance needs no timer, and a queue is read only while that wait may be over.
 */
export class HeadWatch {
  readonly #scope: Scope;
  readonly #reader: Reader;
  readonly #looked: (queue: Queue) => void;
  readonly #heads = new WeakMap<Queue, Head>();

  constructor(scope: Scope, reader: Reader, looked: (queue: Queue) => void) {
    this.#scope = scope;
    this.#reader = reader;
    this.#looked = looked;
  }

  waitOf(queue: Queue): HeadWait {
    const { since, freshUntil } = this.#headOf(queue);
    const now = this.#scope.store.now();
    return { leastMs: now < freshUntil ? now - since : 0, mostMs: now - since };
  }

  /** The next task to come has not waited. */
  emptied(queue: Queue): void {
    this.#headOf(queue).freshUntil = 0;
  }

  lookIn(queue: Queue, ms: number): void {
    const { store, loops } = this.#scope;
    const head = this.#headOf(queue);
    const at = store.now() + ms;
    if (head.alarm && head.alarm.at <= at) return;
    clearTimeout(head.alarm?.timer);
    const look = (): void => {
      // The sweep reports a store that is away, and wakes the queue again.
      if (!loops.signal.aborted)
        loops.run(
          "looking at a queue",
          this.#look(queue, head).catch(() => {}),
        );
    };
    head.alarm = { at, timer: setTimeout(look, ms + 1).unref() };
  }

  async #look(queue: Queue, head: Head): Promise<void> {
    const index = keys.queue(queue.id);
    const answered = queue.backlog.ask(0);
    try {
      const [[first], size] = await Promise.all([this.#reader.range({ index, limit: 1 }), this.#reader.size(index)]);
      answered(size);
      const record = first && (await this.#reader.task(first.member))?.record;
      const now = this.#scope.store.now();
      head.since = record ? (record.queuedAt ?? record.createdAt) : now;
      head.freshUntil = record ? now + freshMs : 0;
    } finally {
      head.alarm = undefined;
    }
    if (queue.backlog.wanted > 0) this.#looked(queue);
  }

  #headOf(queue: Queue): Head {
    const head = this.#heads.get(queue) ?? { since: 0, freshUntil: 0 };
    this.#heads.set(queue, head);
    return head;
  }
}
