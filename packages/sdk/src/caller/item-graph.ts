import { quote, ReachError } from "@agent-reach/protocol";
import { validate as isUuid } from "uuid";
import type { TaskHandle } from "./handle.ts";
import type { TaskOptions } from "./task-options.ts";

export type ItemResult = TaskHandle | ReachError;

/** An item of `submitMany`, whose options are checked. */
export interface Item {
  readonly options: TaskOptions;
  /** Sends it, with ids in place of the keys that it depends on. */
  send(options: TaskOptions): void;
  refuse(error: ReachError): void;
}

interface Held {
  readonly item: Item;
  /** How many answers, and held items ahead on its ordering key, it still waits for. */
  awaited: number;
  behind?: Held;
}

/**
 * Lets the items of one `submitMany` name each other in `dependsOn`, by key and in any order. An item is sent once
 * those that it names are answered, since only then is a duplicate's id known.
 */
export class ItemGraph {
  /** By key; undefined until it is answered. */
  readonly #results = new Map<string, ItemResult | undefined>();
  readonly #awaiting = new Map<string, Held[]>();
  readonly #held = new Set<Held>();
  readonly #lastHeldOnOrderingKey = new Map<string, Held>();
  readonly #ready: Held[] = [];

  /** False if an earlier item has this key. Otherwise `answer` must follow. */
  claim(key: string): boolean {
    if (this.#results.has(key)) return false;
    this.#results.set(key, undefined);
    return true;
  }

  add(item: Item): void {
    const { dependsOn, orderingKey } = item.options;
    const ahead = orderingKey === undefined ? undefined : this.#lastHeldOnOrderingKey.get(orderingKey);
    const keys = dependsOn?.filter((name) => typeof name === "string" && this.#mayBeAnswered(name)) as string[];
    if (!ahead && !keys?.length) {
      this.#send(item);
      return;
    }
    const held: Held = { item, awaited: (keys?.length ?? 0) + (ahead ? 1 : 0) };
    this.#held.add(held);
    if (ahead) ahead.behind = held;
    if (orderingKey !== undefined) this.#lastHeldOnOrderingKey.set(orderingKey, held);
    for (const key of keys ?? []) {
      if (this.#awaiting.has(key)) this.#awaiting.get(key)?.push(held);
      else this.#awaiting.set(key, [held]);
    }
  }

  answer(key: string, result: ItemResult): void {
    this.#results.set(key, result);
    this.#wake(key);
  }

  /** No more items come, so a name that is no item's key is a task's id. */
  close(): void {
    for (const name of this.#awaiting.keys()) if (!this.#results.has(name)) this.#wake(name);
  }

  /** For when nothing is on its way: what is still held then can never be sent. */
  refuseHeld(errorFor: (waitsFor: string) => ReachError): void {
    const errors = [...this.#held].map(({ item }) => {
      const key = item.options.dependsOn?.find((name) => typeof name === "string" && this.#awaiting.has(name));
      const waitsFor = key === undefined ? "the item ahead on its ordering key" : `the item ${quote(key as string)}`;
      return { item, error: errorFor(waitsFor) };
    });
    this.#awaiting.clear();
    this.#held.clear();
    for (const { item, error } of errors) item.refuse(error);
  }

  /** The SDK's ids are UUIDs, and an item that names one is not kept waiting for a later item with such a key. */
  #mayBeAnswered(name: string): boolean {
    return this.#results.has(name) ? this.#results.get(name) === undefined : !isUuid(name);
  }

  #wake(name: string): void {
    const idle = this.#ready.length === 0;
    for (const held of this.#awaiting.get(name) ?? []) if (--held.awaited === 0) this.#ready.push(held);
    this.#awaiting.delete(name);
    // A refusal comes back here at once, and down a long chain that would overflow the stack.
    if (!idle) return;
    for (const held of this.#ready) {
      const { orderingKey } = held.item.options;
      this.#held.delete(held);
      if (held.behind && --held.behind.awaited === 0) this.#ready.push(held.behind);
      if (orderingKey !== undefined && !held.behind) this.#lastHeldOnOrderingKey.delete(orderingKey);
      this.#send(held.item);
    }
    this.#ready.length = 0;
  }

  #send(item: Item): void {
    const { options } = item;
    const dependsOn: (string | TaskHandle)[] = [];
    for (const name of options.dependsOn ?? []) {
      const result = typeof name === "string" ? this.#results.get(name) : undefined;
      if (result instanceof ReachError) {
        const message = `it depends on the item ${quote(name as string)}, which was not stored; see that item's error`;
        const cause = result.reason === "DEPENDENCY_FAILED" ? (result.cause ?? result) : result;
        item.refuse(new ReachError("DEPENDENCY_FAILED", message, { cause, retryable: result.retryable }));
        return;
      }
      dependsOn.push(result ?? name);
    }
    item.send(options.dependsOn ? { ...options, dependsOn } : options);
  }
}
