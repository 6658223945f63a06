import type { ConfirmSpec } from "@agent-reach/config/confirm";
import { ReachError } from "@agent-reach/protocol";
import type { Task } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";

const journalFormat = 1;

/** A 202. Bodies are kept as JSON text, so that no digit changes. */
export interface Acceptance {
  type: "accepted";
  url: string;
  headers: Readonly<Record<string, string>>;
  body: string;
}

export interface Miss {
  type: "refused" | "timeout";
  /** Of the refusal. */
  body: string;
}

type Entry =
  /** The first. A task that has begun keeps the `confirm` that it began with. */
  | { type: "begun"; v: number; spec: ConfirmSpec }
  /** Around a request that must not go twice. While `sending` is the last, nobody knows whether it went. */
  | { type: "sending" | "unsent" }
  | Acceptance
  | Miss;

/** What has become of one task's requests, as numbered steps, from which any bridge can go on. */
export class Journal {
  readonly #task: Task;
  readonly #entries: Entry[] = [];

  private constructor(task: Task) {
    this.#task = task;
  }

  /** A first attempt reads nothing. */
  static async of(task: Task): Promise<Journal> {
    const journal = new Journal(task);
    while (task.attempt > 1) {
      const recorded = (await task.recall(journal.#nextKey())) as JsonText | undefined;
      if (recorded === undefined) break;
      const entry = JSON.parse(recorded.text) as Entry;
      if (entry.type === "begun" && entry.v > journalFormat) {
        const message = `its confirmation has format ${entry.v}, and this bridge reads up to ${journalFormat}; upgrade it`;
        throw new ReachError("UNAVAILABLE", message);
      }
      journal.#entries.push(entry);
    }
    return journal;
  }

  get spec(): ConfirmSpec | undefined {
    const [first] = this.#entries;
    return first?.type === "begun" ? first.spec : undefined;
  }

  get last(): Entry | undefined {
    return this.#entries.at(-1);
  }

  get acceptance(): Acceptance | undefined {
    return this.#entries.findLast((entry) => entry.type === "accepted");
  }

  count(...types: Entry["type"][]): number {
    return this.#entries.filter(({ type }) => types.includes(type)).length;
  }

  /** `reach retry` takes over steps and children by their keys, and must ask the target anew, so these name the task. */
  key(name: string): string {
    return `${name}@${this.#task.id.slice(-8)}`;
  }

  async begin(spec: ConfirmSpec): Promise<void> {
    if (this.#entries.length === 0) await this.add({ type: "begun", v: journalFormat, spec });
  }

  async add(entry: Entry): Promise<void> {
    await this.#task.step(this.#nextKey(), () => entry);
    this.#entries.push(entry);
  }

  #nextKey(): string {
    return this.key(`confirm-${this.#entries.length + 1}`);
  }
}

export const isMiss = (entry: Entry | undefined): entry is Miss =>
  entry?.type === "refused" || entry?.type === "timeout";
