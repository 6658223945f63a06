import type { Listing, Member, Range } from "@agent-reach/store";
import type { Epochs } from "../agents/epochs.ts";
import type { Controls } from "../controls/controls.ts";
import type { Pauses } from "../controls/pauses.ts";
import type { Loads } from "../dispatch/loads.ts";
import type { Roster } from "../fleet/roster.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import { BatchedReads } from "../ledger/batched-reads.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Chooser } from "../routing/chooser.ts";
import type { Scope } from "../scope.ts";
import type { Task } from "../task/record.ts";

export interface SurveyParts {
  scope: Scope;
  reader: Reader;
  roster: RosterFollower;
  controls: Controls;
  loads: Loads;
  chooser: Chooser;
  epochs: Epochs;
}

/** One look at a namespace, for one request. Each thing is read once, so tasks that wait for the same share the cost. */
export class Survey {
  readonly parts: SurveyParts;
  readonly roster: Roster;
  readonly now: number;
  readonly #known = new Map<string, Promise<unknown>>();
  readonly #scores = this.#numbers("scores");
  readonly #ranks = this.#numbers("ranks");
  #searchable: number;

  /** `searchable` is how many records it may read in search of the few that matter. */
  static async open(parts: SurveyParts, searchable = 0): Promise<Survey> {
    return new Survey(parts, await parts.roster.view(), searchable);
  }

  private constructor(parts: SurveyParts, roster: Roster, searchable: number) {
    this.parts = parts;
    this.roster = roster;
    this.now = parts.scope.store.now();
    this.#searchable = searchable;
  }

  /** Gives whether a search may go on, and charges it for this many records. */
  affords(records: number): boolean {
    const left = this.#searchable > 0;
    this.#searchable -= records;
    return left;
  }

  once<Value>(question: unknown[], answer: () => Promise<Value>): Promise<Value> {
    const key = JSON.stringify(question);
    if (!this.#known.has(key)) this.#known.set(key, answer());
    return this.#known.get(key) as Promise<Value>;
  }

  /** From the store, since another replica may have changed them a moment ago. */
  pauses(): Promise<Pauses> {
    return this.once(["pauses"], async () => (await this.parts.controls.refresh()).pauses);
  }

  task(id: string): Promise<Task | undefined> {
    return this.once(["task", id], () => this.parts.reader.task(id));
  }

  size(index: string): Promise<number> {
    return this.once(["size", index], () => this.parts.reader.size(index));
  }

  range(range: Range): Promise<Member[]> {
    return this.once(["range", range], () => this.parts.reader.range(range));
  }

  score({ index, member }: Listing): Promise<number | undefined> {
    return this.once(["score", index, member], () => this.#scores.read({ index, member }));
  }

  rank(listing: Listing): Promise<number | undefined> {
    return this.#ranks.read(listing);
  }

  #numbers(kind: "scores" | "ranks"): BatchedReads<Listing, number | undefined> {
    return new BatchedReads(async (asks) => {
      const snapshot = await this.parts.reader.read({ [kind]: asks.map(({ key }) => key) });
      for (const [index, { resolve }] of asks.entries()) resolve(snapshot[kind][index]);
    });
  }
}
