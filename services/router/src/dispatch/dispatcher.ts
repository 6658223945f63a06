import type { Attachment } from "../agents/attachment.ts";
import type { Attachments } from "../agents/attachments.ts";
import type { Offering } from "../fleet/card.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import { keys } from "../keys.ts";
import type { Committer } from "../ledger/committer.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Post } from "../mail/post.ts";
import type { Scope } from "../scope.ts";
import { listingOf } from "../task/machine.ts";
import { formatHolder, type Task } from "../task/record.ts";
import { type Demand, demandOf } from "../task/selector.ts";
import { Backlog } from "./backlog.ts";
import { choose } from "./choose.ts";
import { OfferCache } from "./offer-cache.ts";

interface Parts {
  attachments: Attachments;
  roster: RosterFollower;
  reader: Reader;
  committer: Committer;
  post: Post;
}

interface Taker {
  offering: Offering;
  load: Attachment;
}

interface Queue {
  id: string;
  demand: Demand;
  backlog: Backlog;
  /** Another replica chose this one for a task, and has told nobody else. */
  offered: boolean;
  takers: Taker[];
  /** That of the attachments when `takers` was found. */
  generation: number;
}

const sweepMs = 1000;
const cacheAgeMs = 5000;
/** A younger task is probably on its way to a better instance on another replica, so a sweep leaves it. */
const offerFlightMs = 250;
const maxTake = 1000;

/** Claims work for the instances attached here, from the queues that they match, while they have free slots. */
export class Dispatcher {
  readonly #scope: Scope;
  readonly #parts: Parts;
  readonly #cache = new OfferCache();
  readonly #queues = new Map<string, Queue>();
  readonly #woken = new Set<Queue>();
  readonly #freed = new Set<Attachment>();
  /** The queues that wait for each instance to have a slot, in the order of their turns. */
  readonly #waitingFor = new WeakMap<Attachment, Set<Queue>>();

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
    parts.committer.beforeFlush = () => this.#dispatch();
  }

  start(): void {
    const { loops } = this.#scope;
    loops.every("looking for queued work", sweepMs, async () => {
      const seen = await this.sweep(this.#parts.attachments.capabilities(), offerFlightMs);
      for (const [id, queue] of this.#queues) {
        if (!seen.has(id) && (queue.backlog.idle || this.#takersOf(queue).length === 0)) this.#queues.delete(id);
      }
    });
    loops.every("forgetting offers", cacheAgeMs, () => this.#cache.age());
  }

  remember(task: Task): void {
    this.#cache.add(task);
  }

  /** The queue has, or is about to have, one more task. */
  wake(queueId: string, offered = false): void {
    const queue = this.#queueOf(queueId);
    queue.backlog.announce(offered);
    queue.offered ||= offered;
    this.#revisit(queue);
  }

  /** The instance may be able to take more than when it was last asked. */
  free(attachment: Attachment): void {
    if (!this.#waitingFor.get(attachment)?.size) return;
    this.#freed.add(attachment);
    this.#parts.committer.requestFlush();
  }

  /** Wakes the capabilities' non-empty queues that an instance here matches. Others cost nothing but their names. */
  async sweep(capabilities: Iterable<string>, minAgeMs = 0): Promise<Set<string>> {
    const { reader } = this.#parts;
    const { limits, store } = this.#scope;
    const listed = await Promise.all(
      [...capabilities].map((capability) =>
        reader.range({ index: keys.queues(capability), limit: limits.maxQueuedTasks }),
      ),
    );
    const ids = new Set(listed.flat().map(({ member }) => member));
    const queues = [...ids].map((id) => this.#queueOf(id)).filter((queue) => this.#takersOf(queue).length > 0);
    await Promise.all(
      queues.map(async (queue) => {
        if (queue.backlog.wanted > 0) this.#revisit(queue);
        const [first] = await reader.range({ index: keys.queue(queue.id), limit: 1 });
        if (first && (minAgeMs === 0 || first.score <= (store.now() - minAgeMs) * 1000)) this.wake(queue.id);
      }),
    );
    return ids;
  }

  #revisit(queue: Queue): void {
    this.#woken.add(queue);
    this.#parts.committer.requestFlush();
  }

  #queueOf(id: string): Queue {
    let queue = this.#queues.get(id);
    if (!queue) {
      queue = { id, demand: demandOf(id), backlog: new Backlog(), offered: false, takers: [], generation: -1 };
      this.#queues.set(id, queue);
    }
    return queue;
  }

  #takersOf(queue: Queue): Taker[] {
    const { attachments } = this.#parts;
    if (queue.generation !== attachments.generation) {
      queue.takers = attachments.matching(queue.demand);
      queue.generation = attachments.generation;
    }
    return queue.takers;
  }

  #dispatch(): void {
    // Queues that were already waiting go first, and each then goes to the back, so none starves another.
    for (const attachment of this.#freed) {
      const waiting = this.#waitingFor.get(attachment) as Set<Queue>;
      let turns = waiting.size;
      for (const queue of waiting) {
        if (turns-- === 0 || attachment.active >= attachment.concurrency) break;
        waiting.delete(queue);
        this.#serve(queue);
      }
    }
    this.#freed.clear();
    for (const queue of this.#woken) this.#serve(queue);
    this.#woken.clear();
  }

  #serve(queue: Queue): void {
    const { backlog } = queue;
    const takers = this.#takersOf(queue);
    const counts = new Map<Taker, number>();
    const open = takers.filter(({ load }) => load.takesWork);
    for (let best: Taker | undefined; backlog.wanted > 0; ) {
      best = choose(open, this.#scope);
      if (!best) break;
      const { load } = best;
      const count = open.length > 1 ? 1 : Math.min(backlog.wanted, load.concurrency - load.active);
      counts.set(best, (counts.get(best) ?? 0) + count);
      load.reserved += count;
      backlog.wanted -= count;
    }
    for (const [taker, total] of counts) {
      for (let left = total; left > 0; left -= maxTake) {
        this.#scope.loops.run("taking work", this.#take(queue, taker, Math.min(left, maxTake)));
      }
    }
    if (backlog.wanted > 0) this.#leaveWaiting(queue, takers);
    queue.offered = false;
  }

  #leaveWaiting(queue: Queue, takers: Taker[]): void {
    const { roster, post } = this.#parts;
    if (queue.offered && roster.current.match(queue.demand, queue.id).soleHolder !== this.#scope.replica) {
      post.tellOthers({ type: "wake", queueId: queue.id });
    }
    // An instance that comes later looks at the queues itself.
    if (takers.length === 0) queue.backlog.wanted = 0;
    for (const { load } of takers) this.#waitingFor.set(load, (this.#waitingFor.get(load) ?? new Set()).add(queue));
  }

  async #take(queue: Queue, { load: attachment, offering }: Taker, count: number): Promise<void> {
    const answered = queue.backlog.ask(count);
    const holder = formatHolder({ instance: attachment.id, agent: offering.agent, version: offering.version });
    const listing = listingOf(queue.demand, queue.id);
    let left = 0;
    try {
      const result = await this.#parts.committer.commit({
        guards: [attachment.fence],
        writes: [{ op: "take", queue: keys.queue(queue.id), count, held: keys.held(attachment.id), holder, listing }],
      });
      if (!result.applied || !result.take) {
        left = count;
        attachment.supersede();
        return;
      }
      const { taken, at } = result.take;
      left = result.take.left;
      for (const { id, score, stamp } of taken) {
        attachment.attempts.begin(id, { stamp, holder, at }, offering, this.#cache.take(id, score));
      }
    } catch (error) {
      attachment.attempts.doubt();
      throw error;
    } finally {
      answered(left);
      if (queue.backlog.wanted > 0) this.#revisit(queue);
      attachment.unreserve(count);
    }
  }
}
