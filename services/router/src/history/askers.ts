// Who has unfinished tasks of which capability. An index for each identity would cost every task a write; this one
// costs a write a minute for each pair, and leads to the indexes of the capabilities.
import type { Member, Write } from "@agent-reach/store";
import { keys } from "../keys.ts";
import type { Committer } from "../ledger/committer.ts";
import type { Reader } from "../ledger/reader.ts";
import type { TaskRecord } from "../task/record.ts";

export interface Asker {
  identity: string;
  capability: string;
}

/** No task of a pair was created longer than this after the pair's score. */
const renewalMs = 60_000;

/** The members that lead to the task. No name holds a line break. */
export function askersOf({ caller, onBehalfOf, via, capability }: TaskRecord): string[] {
  return [caller, onBehalfOf, via].flatMap((identity) => (identity ? `${identity}\n${capability}` : []));
}

export function parseAsker({ member }: Member): Asker {
  const [identity = "", capability = ""] = member.split("\n");
  return { identity, capability };
}

/** The pairs that this replica has lately seen stored. */
export class KnownAskers {
  readonly #capabilities = new Map<string, Set<string>>();
  #since = 0;

  /** For a new task's own commit, so that it is never stored without them. */
  writesFor(record: TaskRecord, now: number): Write[] | undefined {
    if (now - this.#since > renewalMs) {
      this.#capabilities.clear();
      this.#since = now;
    }
    const { caller, onBehalfOf, via, capability } = record;
    if (this.#has(caller, capability) && this.#has(onBehalfOf, capability) && this.#has(via, capability))
      return undefined;
    return askersOf(record).map((member) => ({ op: "raise", index: keys.askers, member, score: now }));
  }

  /** The writes that were asked for at that time have been applied. */
  stored({ caller, onBehalfOf, via, capability }: TaskRecord, askedAt: number): void {
    if (askedAt < this.#since) return;
    for (const identity of [caller, onBehalfOf, via]) {
      if (identity) this.#capabilities.set(identity, (this.#capabilities.get(identity) ?? new Set()).add(capability));
    }
  }

  #has(identity: string | undefined, capability: string): boolean {
    return !identity || this.#capabilities.get(identity)?.has(capability) === true;
  }
}

/** Removes those of the pairs that every unfinished task of their capability is too young for. */
export async function dropGoneAskers(
  { reader, committer }: { reader: Reader; committer: Committer },
  pairs: Member[],
  now: number,
): Promise<void> {
  const dropping = pairs.map(async (pair) => {
    const { member, score } = pair;
    // Twice, for a submit that is under way and for clocks that differ.
    const max = score + 2 * renewalMs;
    if (max > now) return;
    const older = await reader.range({ index: keys.unfinished(parseAsker(pair).capability), max, limit: 1 });
    if (older.length > 0) return;
    await committer.commit({
      guards: [{ on: "score", index: keys.askers, member, below: score + 1 }],
      writes: [{ op: "remove", index: keys.askers, members: [member] }],
    });
  });
  await Promise.all(dropping);
}
