import type { Seat } from "../fleet/roster.ts";
import type { Post } from "../mail/post.ts";
import type { Scope } from "../scope.ts";

const periodMs = 500;
/** Tasks a second, below which an offer's cost does not matter and each task goes to the least busy instance anywhere. */
const minPace = 200;
/** One report may be late or lost. */
const heardForMs = 3 * periodMs;

/** Whether this replica keeps a queue's tasks, and if so whether it has only just begun to. */
type Keeping = "newly" | "steadily" | undefined;

interface Flow {
  /** In this period. */
  queued: number;
  /** Over the last few, since tasks come in bursts. */
  pace: number | undefined;
  /** As of its latest task. */
  seats: readonly Seat[];
  keptSince: number | undefined;
}

/**
 * Replicas that each fill a queue fast would trade most of its tasks and be no better balanced for it. So they tell
 * each other their pace, and while those are alike each keeps its own tasks for as long as it has a free slot.
 */
export class Paces {
  readonly #scope: Scope;
  readonly #post: Post;
  readonly #flows = new Map<string, Flow>();
  /** By queue, and then by replica. */
  readonly #heard = new Map<string, Map<string, { pace: number; at: number }>>();
  #periodBegan = performance.now();

  constructor(scope: Scope, { post }: { post: Post }) {
    this.#scope = scope;
    this.#post = post;
  }

  start(): void {
    this.#scope.loops.every("telling the pace of queues", periodMs, () => this.#review());
  }

  /** A task has joined a queue that has instances on several replicas. It gives what `keeps` does. */
  count(queueId: string, seats: readonly Seat[]): Keeping {
    const flow = this.#flows.get(queueId);
    if (flow) {
      flow.queued++;
      flow.seats = seats;
    } else this.#flows.set(queueId, { queued: 1, pace: undefined, seats, keptSince: undefined });
    return this.keeps(queueId);
  }

  keeps(queueId: string): Keeping {
    const since = this.#flows.get(queueId)?.keptSince;
    if (since === undefined) return undefined;
    return since === this.#periodBegan ? "newly" : "steadily";
  }

  hear(queueId: string, replica: string, pace: number): void {
    this.#heard.set(queueId, (this.#heard.get(queueId) ?? new Map()).set(replica, { pace, at: performance.now() }));
  }

  #review(): void {
    const { replica } = this.#scope;
    const now = performance.now();
    const seconds = Math.max(periodMs, now - this.#periodBegan) / 1000;
    this.#periodBegan = now;
    for (const [queueId, reports] of this.#heard) {
      for (const [other, { at }] of reports) if (now - at > heardForMs) reports.delete(other);
      if (reports.size === 0) this.#heard.delete(queueId);
    }
    for (const [queueId, flow] of this.#flows) {
      const latest = flow.queued / seconds;
      const pace = Math.round((latest + 2 * (flow.pace ?? latest)) / 3);
      if (pace < minPace) {
        this.#flows.delete(queueId);
        continue;
      }
      this.#post.tellOthers({ type: "pace", queueId, replica, pace });
      const paceOf = (of: string): number => (of === replica ? pace : (this.#heard.get(queueId)?.get(of)?.pace ?? 0));
      flow.keptSince = isBalanced(flow.seats, replica, paceOf) ? (flow.keptSince ?? now) : undefined;
      flow.queued = 0;
      flow.pace = pace;
    }
  }
}

/**
 * Whether `own` holds some of the seats, and every other replica that does has at least half its pace for each slot.
 * Among several versions it is never so, since the newest must be preferred wherever it is.
 */
export function isBalanced(seats: readonly Seat[], own: string, paceOf: (replica: string) => number): boolean {
  const slots = new Map<string, number>();
  for (const { member, offering } of seats) {
    if (offering.version !== seats[0]?.offering.version) return false;
    slots.set(member.router, (slots.get(member.router) ?? 0) + member.card.concurrency);
  }
  const ownSlots = slots.get(own);
  if (!ownSlots) return false;
  return [...slots].every(([replica, count]) => (2 * paceOf(replica)) / count >= paceOf(own) / ownSlots);
}
