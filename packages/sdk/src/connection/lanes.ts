import { frameBytes, type Principal, ReachError, splitBatch } from "@agent-reach/protocol";
import { currentTask, refuseUnderTest } from "./current-task.ts";

export interface LanesOptions<Item, Result> {
  /** Names the items in a message, such as "notices". */
  what: string;
  maxItems(): number;
  /** Makes one call, and gives a result or an error for each item, in order. */
  send(principal: Principal, items: Item[]): Promise<(Result | ReachError)[]>;
}

interface Waiting<Item, Result> {
  item: Item;
  bytes: number;
  resolve: (result: Result) => void;
  reject: (error: unknown) => void;
}

const maxUnsentBytes = 64 * 1024 * 1024;

export function laneOf({ attempt }: Principal): string {
  return attempt ? `${attempt.taskId}/${attempt.fence}` : "";
}

/** Sends in batches. Each sender, the program or one attempt, has one call under way, which keeps its order. */
export class Lanes<Item, Result> {
  readonly #options: LanesOptions<Item, Result>;
  readonly #lanes = new Map<string, { waiting: Waiting<Item, Result>[]; emptied: Promise<void> }>();
  #unsentBytes = 0;

  constructor(options: LanesOptions<Item, Result>) {
    this.#options = options;
  }

  /** `bytes` is no less than the item's size in a message. */
  add(principal: Principal, item: Item, bytes: number): Promise<Result> {
    refuseUnderTest(`sending ${this.#options.what}`);
    if (this.#unsentBytes >= maxUnsentBytes) {
      const message = `${maxUnsentBytes} bytes of ${this.#options.what} are not yet sent; await some before sending more`;
      throw new ReachError("QUEUE_FULL", message);
    }
    const key = laneOf(principal);
    const lane = this.#lanes.get(key) ?? this.#open(key, principal);
    this.#unsentBytes += bytes;
    const result = new Promise<Result>((resolve, reject) => lane.waiting.push({ item, bytes, resolve, reject }));
    const task = currentTask(principal.namespace);
    return task ? result.finally(task.beginErrand()) : result;
  }

  /** Resolves when every item given so far is sent or has failed. */
  async flushed(): Promise<void> {
    await Promise.all([...this.#lanes.values()].map(({ emptied }) => emptied));
  }

  #open(key: string, principal: Principal): { waiting: Waiting<Item, Result>[] } {
    const waiting: Waiting<Item, Result>[] = [];
    const empty = async (): Promise<void> => {
      await new Promise(setImmediate);
      while (waiting.length > 0) await this.#send(principal, waiting.splice(0));
      this.#lanes.delete(key);
    };
    const lane = { waiting, emptied: empty() };
    this.#lanes.set(key, lane);
    return lane;
  }

  async #send(principal: Principal, all: Waiting<Item, Result>[]): Promise<void> {
    const { send, maxItems } = this.#options;
    let failure: { error: unknown } | undefined;
    for (const batch of splitBatch(all, ({ bytes }) => bytes, frameBytes, maxItems())) {
      try {
        // Those behind a call that failed are not sent, or they would pass it.
        if (failure) throw failure.error;
        const results = await send(
          principal,
          batch.map(({ item }) => item),
        );
        for (const [index, { resolve, reject }] of batch.entries()) {
          const result = results[index] as Result | ReachError;
          if (result instanceof ReachError) reject(result);
          else resolve(result);
        }
      } catch (error) {
        failure = { error };
        for (const { reject } of batch) reject(error);
      }
      for (const { bytes } of batch) this.#unsentBytes -= bytes;
    }
  }
}
