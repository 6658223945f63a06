import type { PubAck } from "nats";
import type { Leader } from "./leader.ts";
import { type Link, NotTaken } from "./link.ts";

interface Append {
  subject: string;
  body: string;
  deadline: number;
  resolve(ack: PubAck): void;
  reject(error: unknown): void;
}

/**
 * Carries a replicated stream's appends through an election, in order and once each.
 *
 * Only what no server took is sent again. One that a leader took, and died with, may be stored, and fails at its deadline.
 */
export class Appends {
  readonly #link: Link;
  readonly #leader: Leader;
  #turns = 0;
  /** What waits for a leader, by its turn. */
  #held: Map<number, Append> | undefined;
  /** A wait that was in vain is not repeated until an append has gone through, or an outage would slow every task. */
  #hopeful = true;

  constructor(link: Link, leader: Leader) {
    this.#link = link;
    this.#leader = leader;
  }

  send(subject: string, body: string): Promise<PubAck> {
    if (!this.#link.clustered) return this.#link.request(subject, body);
    const deadline = performance.now() + this.#link.timeoutMs;
    return new Promise((resolve, reject) => void this.#try({ subject, body, deadline, resolve, reject }));
  }

  async #try(append: Append): Promise<void> {
    const turn = ++this.#turns;
    if (this.#held) return void this.#held.set(turn, append);
    try {
      append.resolve(await this.#link.request(append.subject, append.body, msLeft(append)));
      this.#hopeful = true;
    } catch (error) {
      if (error instanceof NotTaken && this.#hopeful) await this.#hold(turn, append, error);
      else append.reject(error);
    }
  }

  async #hold(first: number, waiting: Append, refusal: NotTaken): Promise<void> {
    if (this.#held) return void this.#held.set(first, waiting);
    const held = new Map([[first, waiting]]);
    this.#held = held;
    this.#hopeful = await this.#leader.mark(msLeft(waiting)).then(Boolean, () => false);
    this.#held = undefined;
    // A turn that is missing was taken by some leader, and what came before it may not land after it.
    let overtaken = this.#turns;
    while (this.#hopeful && held.has(overtaken)) overtaken--;
    for (const [turn, append] of [...held].sort(([a], [b]) => a - b)) {
      if (turn > overtaken) void this.#try(append);
      else append.reject(refusal);
    }
  }
}

function msLeft({ deadline }: Append): number {
  return Math.max(1, Math.ceil(deadline - performance.now()));
}
