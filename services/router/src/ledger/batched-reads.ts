import { oncePerTurn, splitBatch } from "@agent-reach/protocol";

export interface Ask<Key, Value> {
  key: Key;
  resolve(value: Value): void;
}

interface Pending<Key, Value> extends Ask<Key, Value> {
  bytes: number;
  reject(error: unknown): void;
}

const maxBatchBytes = 4 * 1024 * 1024;
const maxBatchKeys = 1000;

/** Gathers the reads of one turn into batches, and runs those one after another so that memory stays bounded. */
export class BatchedReads<Key, Value> {
  readonly #answer: (asks: Ask<Key, Value>[]) => Promise<void>;
  #pending: Pending<Key, Value>[] = [];
  readonly #schedule = oncePerTurn(() => void this.#flush());

  /** `answer` must resolve every ask, or throw. */
  constructor(answer: (asks: Ask<Key, Value>[]) => Promise<void>) {
    this.#answer = answer;
  }

  read(key: Key, bytes = 0): Promise<Value> {
    this.#schedule();
    return new Promise((resolve, reject) => this.#pending.push({ key, bytes, resolve, reject }));
  }

  async #flush(): Promise<void> {
    const pending = this.#pending;
    this.#pending = [];
    try {
      for (const batch of splitBatch(pending, ({ bytes }) => bytes, maxBatchBytes, maxBatchKeys))
        await this.#answer(batch);
    } catch (error) {
      // Those that were answered stay so; the rest need not each wait out the same failure.
      for (const { reject } of pending) reject(error);
    }
  }
}
