import { defaultNamespace, maxNameBytes } from "@agent-reach/protocol";
import { type Happening, lineOf, type Written } from "./line.ts";

/** What one replica may write in a period: lines for one client, for one namespace and in all. */
export interface Allowance {
  client: number;
  namespace: number;
  total: number;
}

export const foldingPeriodMs = 10 * 60_000;

/** What has been taken from an allowance. It remembers only those who were given something. */
class Tally {
  readonly #allowance: Allowance;
  readonly #taken = new Map<string, number>();

  constructor(allowance: Allowance) {
    this.#allowance = allowance;
  }

  take(namespace: string, client: string): boolean {
    const levels = [
      ["", this.#allowance.total],
      [`namespace ${namespace}`, this.#allowance.namespace],
      [`client ${client}`, this.#allowance.client],
    ] as const;
    if (levels.some(([key, most]) => (this.#taken.get(key) ?? 0) >= most)) return false;
    for (const [key] of levels) this.#taken.set(key, (this.#taken.get(key) ?? 0) + 1);
    return true;
  }
}

/**
 * One period's share of the log for refusals. The first get a line each. The rest are counted, in lines that say less
 * the more kinds there are, so that memory and storage are bounded and no count is lost.
 */
export class Folding {
  readonly #whole: Tally;
  /** For each way to fold, from the one that says most. */
  readonly #tallies: Tally[];
  readonly #folds = new Map<string, Written>();

  constructor({ client, namespace, total }: Allowance) {
    this.#whole = new Tally({ client, namespace, total });
    const some = { client: Math.ceil(client / 5), namespace: Math.ceil(namespace / 5), total: Math.ceil(total / 5) };
    this.#tallies = [some, { ...some, client: some.namespace }, some].map((allowance) => new Tally(allowance));
  }

  /** Whether it may have a line of its own, which is then taken from the allowance. */
  hasRoomFor(happening: Happening): boolean {
    return this.#whole.take(happening.namespace, clientOf(happening));
  }

  /** Gives the line that now counts it. */
  count(happening: Happening, now: number): Written {
    const { namespace, kind, outcome, identity, tokenId, address, act, reason } = happening;
    const client = clientOf(happening);
    const capability = happening.capability?.slice(0, maxNameBytes);
    const who = { identity, tokenId, address: identity ? undefined : address };
    const ways = [
      { namespace, kind, outcome, ...who, act, capability, reason },
      { namespace, kind, outcome, ...who },
      { namespace, kind, outcome },
    ];
    const shared = ways.find(
      (way, level) => this.#folds.has(JSON.stringify(way)) || this.#tallies[level]?.take(namespace, client),
    ) ?? { namespace: defaultNamespace, kind, outcome };
    const key = JSON.stringify(shared);
    const fold = this.#folds.get(key) ?? { namespace: shared.namespace, line: lineOf(now, shared) };
    this.#folds.set(key, fold);
    fold.line.count++;
    fold.line.lastAtMs = BigInt(now);
    return fold;
  }
}

function clientOf({ namespace, identity, tokenId, address }: Happening): string {
  return JSON.stringify([namespace, identity, tokenId, identity ? "" : address]);
}
