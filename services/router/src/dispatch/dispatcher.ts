import { hasReason } from "@agent-reach/protocol";
import type { Attachment } from "../agents/attachment.ts";
import { keys } from "../keys.ts";
import type { Committer } from "../ledger/committer.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Post } from "../mail/post.ts";
import type { Chooser } from "../routing/chooser.ts";
import type { Scope } from "../scope.ts";
import type { Task } from "../task/record.ts";
import { allotByContest, allotPlainly } from "./allotment.ts";
import { recall } from "./crew.ts";
import { HeadWatch } from "./head-watch.ts";
import { Line, overtake } from "./line.ts";
import { OfferCache } from "./offer-cache.ts";
import { take } from "./take.ts";
import { Queue, type Taker, Takers, type TakersParts } from "./takers.ts";
import type { Throttle } from "./throttle.ts";

interface Parts extends TakersParts {
  reader: Reader;
  committer: Committer;
  post: Post;
  chooser: Chooser;
}

const sweepMs = 1000;
const cacheAgeMs = 5000;
/** A younger task is probably on its way to a better instance on another replica, so a sweep leaves it. */
const offerFlightMs = 250;
const maxTake = 1000;
const maxBarredInSweep = 100;

/**
 * Claims work for the instances attached here, from the queues that they match. A queue that cannot be served stands
 * in line for what it lacks, a slot or room under a meter, and costs nothing until there is some.
 */
export class Dispatcher {
  readonly #scope: Scope;
  readonly #parts: Parts;
  readonly #cache = new OfferCache();
  readonly #takers: Takers;
  readonly #heads: HeadWatch;
  readonly #queues = new Map<string, Queue>();
  readonly #slotLines = new WeakMap<Attachment, Line<Queue>>();
  /** The queues whose filter keeps an instance out for being busy. */
  readonly #untilLessBusy = new WeakMap<Attachment, Set<Queue>>();
  // What has happened in this turn of the event loop.
  readonly #woken = new Set<Queue>();
  readonly #freed = new Set<Attachment>();
  readonly #opened = new Set<Throttle<Queue>>();
  readonly #newcomers = new Line<Queue>();

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
    this.#takers = new Takers(parts, (throttle) => this.#resume(throttle));
    this.#heads = new HeadWatch(scope, parts.reader, (queue) => this.#revisit(queue));
    parts.committer.beforeFlush = () => this.#dispatch();
  }

  start(): void {
    const { loops } = this.#scope;
    loops.every("looking for queued work", sweepMs, async () => {
      const seen = await this.sweep(this.#parts.attachments.capabilities(), offerFlightMs);
      for (const [id, queue] of this.#queues) {
        // One in steady use is kept though it is empty just now, since finding its takers costs as many as they are.
        const unused = !queue.woken && !seen.has(id);
        if (unused && (queue.backlog.idle || this.#takers.of(queue).length === 0)) this.#queues.delete(id);
        queue.woken = false;
      }
    });
    loops.every("forgetting offers", cacheAgeMs, () => this.#cache.age());
  }

  remember(task: Task): void {
    this.#cache.add(task);
  }

  /** The queue has, or is about to have, more tasks. */
  wake(queueId: string, offered = false, count = 1): void {
    const queue = this.#queueOf(queueId);
    queue.backlog.announce(offered, count);
    queue.offered ||= offered;
    queue.woken = true;
    this.#revisit(queue);
  }

  /** A task is about to be queued for an instance here. No other replica may hear of it until it is committed. */
  keep(queueId: string): void {
    const queue = this.#queueOf(queueId);
    queue.backlog.announce(true);
    queue.woken = true;
    this.#revisit(queue);
  }

  /** Whether the instances here, when last asked, could not take all that the queue had for them. */
  hasUnserved(queueId: string): boolean {
    return this.#queues.get(queueId)?.unserved === true;
  }

  /** The instance may be able to take more than when it was last asked. */
  free(attachment: Attachment): void {
    recall(attachment);
    // So that the registry hears of it soon.
    if (attachment.registration.draining) this.#scope.loops.stir();
    for (const queue of this.#untilLessBusy.get(attachment) ?? []) this.#revisit(queue);
    this.#untilLessBusy.delete(attachment);
    if (this.#slotLines.get(attachment)?.empty !== false) return;
    this.#freed.add(attachment);
    this.#parts.committer.requestFlush();
  }

  /** The meter on this index may allow more. */
  room(index: string): void {
    this.#takers.room(index);
  }

  /** A policy, a pause or a breaker has changed. */
  reconsider(): void {
    this.#scope.loops.stir();
    this.#takers.room();
    this.#scope.loops.run("looking for work again", this.sweep(this.#parts.attachments.capabilities()));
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
    const queues = this.#worthALook([...ids].map((id) => this.#queueOf(id)));
    const found = await Promise.all(
      queues.map(async (queue) => {
        const index = keys.queue(queue.id);
        const [[first], size] = await Promise.all([reader.range({ index, limit: 1 }), reader.size(index)]);
        return { queue, size, ripe: first && (minAgeMs === 0 || first.score <= (store.now() - minAgeMs) * 1000) };
      }),
    );
    // All in one turn, so that they are served by priority.
    for (const { queue, size, ripe } of found) {
      if (ripe) queue.backlog.counted(size);
      if (queue.backlog.wanted > 0) this.#revisit(queue);
    }
    return ids;
  }

  /** Work that a filter lets nobody have can stand for good, in thousands of queues, so those take turns. */
  #worthALook(queues: Queue[]): Queue[] {
    const [open, barred]: [Queue[], Queue[]] = [[], []];
    for (const queue of queues) {
      const takers = this.#takers.of(queue);
      const isBarred = queue.barred?.takers === takers && queue.barred.roster === this.#parts.roster.current;
      if (takers.length > 0) (isBarred ? barred : open).push(queue);
    }
    barred.sort((a, b) => (a.barred?.at ?? 0) - (b.barred?.at ?? 0));
    return [...open, ...barred.slice(0, maxBarredInSweep)];
  }

  #revisit(queue: Queue): void {
    this.#woken.add(queue);
    this.#parts.committer.requestFlush();
  }

  #resume(throttle: Throttle<Queue>): void {
    if (throttle.blocks || throttle.line.empty || this.#scope.loops.signal.aborted) return;
    this.#opened.add(throttle);
    this.#parts.committer.requestFlush();
  }

  #queueOf(id: string): Queue {
    let queue = this.#queues.get(id);
    if (!queue) {
      queue = new Queue(id);
      this.#queues.set(id, queue);
    }
    return queue;
  }

  #dispatch(): void {
    for (const queue of this.#woken) {
      this.#newcomers.add(queue);
      if (this.#freed.size + this.#opened.size > 0) this.#joinMovingLines(queue);
    }
    // One queue at a time: only the answer to its take says whether there is room for the next.
    for (const throttle of this.#opened) {
      if (!throttle.blocks) this.#serveLine(throttle.line, (_queue, asked) => asked === 0);
    }
    for (const attachment of this.#freed) {
      const line = this.#slotLineOf(attachment);
      if (attachment.active >= attachment.concurrency) continue;
      // One that got nothing and is back in this line shows that the instance takes no work just now.
      this.#serveLine(
        line,
        (queue, asked) => attachment.active < attachment.concurrency && (asked > 0 || !line.has(queue)),
      );
    }
    this.#serveLine(this.#newcomers, () => true);
    for (const news of [this.#woken, this.#freed, this.#opened]) if (news.size > 0) news.clear();
  }

  /** It goes behind those that were waiting already, unless its priority is higher. */
  #joinMovingLines(queue: Queue): void {
    const takers = this.#takers.of(queue);
    if (this.#opened.size === 0 && this.#freed.size < takers.length) {
      for (const load of this.#freed) if (queue.crew.has(load)) this.#slotLineOf(load).add(queue);
      return;
    }
    for (const { load, throttles } of takers) {
      if (this.#freed.has(load)) this.#slotLineOf(load).add(queue);
      for (const throttle of throttles) if (this.#opened.has(throttle)) throttle.line.add(queue);
    }
  }

  #serveLine(line: Line<Queue>, goOn: (queue: Queue, asked: number) => boolean): void {
    for (let next = line.next(); next; next = line.next()) {
      const { queue, turn } = next;
      const asked = this.#serve(queue, turn, line);
      queue.unserved = queue.backlog.wanted > 0 && asked < turn;
      if (queue.backlog.wanted > 0) {
        if (asked === turn) line.add(queue);
        this.#leaveWaiting(queue, asked === turn);
      }
      if (queue.backlog.wanted === 0 || asked < turn) queue.offered = false;
      if (!goOn(queue, asked)) return;
    }
  }

  /** Gives how many tasks it asked for. */
  #serve(queue: Queue, turn: number, from: Line<Queue>): number {
    const { backlog } = queue;
    const wanted = Math.min(backlog.wanted, turn);
    if (wanted === 0) return 0;
    const { chooser } = this.#parts;
    const takers = this.#takers.of(queue);
    queue.held = undefined;
    queue.barred = undefined;
    const counts = chooser.isContested(queue.demand)
      ? allotByContest(queue, takers, wanted, { scope: this.#scope, chooser, heads: this.#heads })
      : allotPlainly(queue, wanted, this.#scope);
    let asked = 0;
    for (const count of counts.values()) asked += count;
    backlog.wanted -= asked;
    if (queue.held && backlog.wanted === 0) this.#heads.emptied(queue);
    for (const [taker, total] of counts) {
      for (let left = total; left > 0; left -= maxTake) {
        this.#scope.loops.run("taking work", this.#take(queue, taker, Math.min(left, maxTake), from));
      }
    }
    return asked;
  }

  /** `inLine` is true if only the end of its turn stopped it. */
  #leaveWaiting(queue: Queue, inLine: boolean): void {
    const { takers: held, tooBusy = [], forMs = Number.POSITIVE_INFINITY } = queue.held ?? {};
    const all = this.#takers.of(queue);
    const takers = held ? all.filter((taker) => !held.has(taker)) : all;
    if (queue.offered && !inLine) this.#tellOthers(queue, queue.backlog.wanted);
    for (const load of tooBusy) this.#untilLessBusy.set(load, (this.#untilLessBusy.get(load) ?? new Set()).add(queue));
    if (Number.isFinite(forMs)) this.#heads.lookIn(queue, Math.min(forMs, sweepMs));
    else if (takers.length + tooBusy.length === 0) {
      // An instance that comes later, or is resumed, looks at the queues itself, and the sweep asks again for the excluded.
      queue.backlog.wanted = 0;
      queue.barred = { at: performance.now(), takers: all, roster: this.#parts.roster.current };
    }
    const join = ({ load, throttles }: Taker): boolean => {
      (throttles.find(blocks)?.line ?? this.#slotLineOf(load)).add(queue);
      // A meter can begin to block while the instance is full, and the queue must then be in that line too.
      return throttles.length === 0;
    };
    if (held) takers.forEach(join);
    else queue.crew.queueForEach(join);
  }

  #slotLineOf(attachment: Attachment): Line<Queue> {
    const line = this.#slotLines.get(attachment) ?? new Line();
    this.#slotLines.set(attachment, line);
    return line;
  }

  #tellOthers({ id, demand }: Queue, count: number): void {
    const { roster, post } = this.#parts;
    if (roster.current.match(demand, id).soleHolder !== this.#scope.replica) post.wakeOthers(id, count);
  }

  async #take(queue: Queue, taker: Taker, count: number, from: Line<Queue>): Promise<void> {
    const { backlog } = queue;
    const { load, throttles } = taker;
    const lines = [from, this.#slotLineOf(load), ...throttles.map(({ line }) => line)];
    const overtook = overtake(queue, new Set(lines.flatMap((line) => line.firstsBelow(queue.level))), count);
    const answered = backlog.ask(count);
    this.#scope.loops.stir();
    for (const throttle of throttles) throttle.asked();
    let [taken, left] = [0, 0];
    try {
      const result = await take(this.#parts, this.#cache, queue, taker, count);
      [taken, left] = result ? [result.taken.length, result.left] : [0, count];
      if ((!result || result.stopped) && backlog.giveUp()) this.#tellOthers(queue, left);
    } catch (error) {
      // The sweep reports an outage, once.
      if (!hasReason(error, "UNAVAILABLE")) throw error;
    } finally {
      overtook(taken);
      answered(left);
      if (backlog.wanted > 0) this.#revisit(queue);
      for (const throttle of throttles) throttle.answered();
      for (const throttle of throttles) this.#resume(throttle);
      load.unreserve(count);
    }
  }
}

function blocks(throttle: Throttle<Queue>): boolean {
  return throttle.blocks;
}
