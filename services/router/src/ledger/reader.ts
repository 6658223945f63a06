import type { Claim, Listing, Member, Query, Range, Snapshot, Versioned } from "@agent-reach/store";
import { keys } from "../keys.ts";
import type { Scope } from "../scope.ts";
import type { Task, TaskRecord } from "../task/record.ts";
import { parseRecord, stub } from "../task/record-text.ts";
import { BatchedReads } from "./batched-reads.ts";

/** Reads from the store, a turn's worth at a time. */
export class Reader {
  readonly #scope: Scope;

  readonly #tasks = new BatchedReads<string, [Versioned | undefined, Claim | undefined]>(async (asks) => {
    const ids = asks.map(({ key }) => key);
    const { records, claims } = await this.read({ records: ids.map(keys.task), claims: ids });
    for (const [index, { resolve }] of asks.entries()) resolve([records[index], claims[index]]);
  });

  readonly #records = new BatchedReads<string, Versioned | undefined>(async (asks) => {
    const { records } = await this.read({ records: asks.map(({ key }) => key) });
    for (const [index, { resolve }] of asks.entries()) resolve(records[index]);
  });

  readonly #ranges = new BatchedReads<Range, Member[]>(async (asks) => {
    const { ranges } = await this.read({ ranges: asks.map(({ key }) => key) });
    for (const [index, { resolve }] of asks.entries()) resolve(ranges[index] ?? []);
  });

  readonly #sizes = new BatchedReads<string, number>(async (asks) => {
    const { sizes } = await this.read({ sizes: asks.map(({ key }) => key) });
    for (const [index, { resolve }] of asks.entries()) resolve(sizes[index] ?? 0);
  });

  readonly #scores = new BatchedReads<Listing, number | undefined>(async (asks) => {
    const { scores } = await this.read({ scores: asks.map(({ key }) => key) });
    for (const [index, { resolve }] of asks.entries()) resolve(scores[index]);
  });

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  read(query: Query): Promise<Snapshot> {
    return this.#scope.store.read(this.#scope.namespace, query);
  }

  /** Undefined if the store does not have it, which does not tell whether history does. */
  async task(id: string): Promise<Task | undefined> {
    const [stored, claim] = await this.#tasks.read(id);
    return stored && stored.value !== stub
      ? { record: parseRecord(id, stored.value), version: stored.version, claim }
      : undefined;
  }

  /** It may be undefined if the task has moved to history since its record was read. */
  async input({ id, input, inputLength }: TaskRecord): Promise<string | undefined> {
    return input ?? (await this.#records.read(keys.input(id), inputLength))?.value;
  }

  /** As `input`; also undefined if the task did not succeed. */
  async output({ id, output, outputLength }: TaskRecord): Promise<string | undefined> {
    if (output !== undefined || outputLength === undefined) return output;
    return (await this.#records.read(keys.output(id), outputLength))?.value;
  }

  /** `bytes` is a guess at its size, which bounds how many are read together. */
  record(key: string, bytes = 0): Promise<Versioned | undefined> {
    return this.#records.read(key, bytes);
  }

  range(range: Range): Promise<Member[]> {
    return this.#ranges.read(range);
  }

  score(listing: Listing): Promise<number | undefined> {
    return this.#scores.read(listing);
  }

  size(index: string): Promise<number> {
    return this.#sizes.read(index);
  }
}
