import { messageOf, oncePerTurn, PackedTexts } from "@agent-reach/protocol";
import type { Post } from "../mail/post.ts";
import { encodeEvents, type LoggedEvent, logOf } from "../progress/log.ts";
import type { Scope } from "../scope.ts";
import type { HeldAttempt } from "./held-attempt.ts";
import type { AgentLink, Outbox } from "./outbox.ts";

const maxUnpublishedBytes = 16 * 1024 * 1024;
/** A log takes a message for each append, so an attempt that emits more often has its events appended together. */
const appendEveryMs = 1000;
/** The appends that have waited are spread out, since a thousand at once would hold up every event behind them. */
const appendGapMs = 20;
const appendsAtOnce = 4;
/** Well under what an instance can hold, since it keeps each event until that is in the log. */
const maxDeferredBytes = { attempt: 16 * 1024, instance: 16 * 1024 * 1024 };
const eventOverheadBytes = 128;

interface Deferred {
  events: PackedTexts;
  bytes: number;
  since: number;
}

function pack(events: PackedTexts, { number, type, json }: LoggedEvent): void {
  events.push(2 * number + Number(type === "delta"), json);
}

function unpack(events: PackedTexts): LoggedEvent[] {
  return events
    .all()
    .map(({ mark, text }) => ({ number: mark >>> 1, type: mark & 1 ? "delta" : "progress", json: text }));
}

/**
 * Appends one instance's progress and deltas to their tasks' logs. What the bus does not take shows as a gap.
 * The replicas that are known to follow an attempt are also sent each event at once, which is what lets an append wait.
 */
export class EventPublisher {
  readonly #scope: Scope;
  readonly #post: Post;
  readonly #stream: { link: AgentLink; outbox: Outbox };
  /** The oldest come first. */
  readonly #deferred = new Map<HeldAttempt, Deferred>();
  #deferredBytes = 0;
  #timer: NodeJS.Timeout | undefined;
  /** To be appended in this turn. It is replaced and not cleared, since an old map would keep what it had held alive. */
  #gathered = new Map<HeldAttempt, LoggedEvent[]>();
  #unpublishedBytes = 0;
  #flushed: Promise<unknown> | undefined;
  #resolveFlushed: (appends: Promise<unknown>) => void = () => {};
  readonly #schedule = oncePerTurn(() => this.#flush());

  constructor(scope: Scope, post: Post, stream: { link: AgentLink; outbox: Outbox }) {
    this.#scope = scope;
    this.#post = post;
    this.#stream = stream;
  }

  add(attempt: HeldAttempt, event: LoggedEvent): void {
    const { record } = attempt.task;
    const bytes = eventOverheadBytes + event.json.length;
    // Until the attempt has committed that it runs, its copy of the record may not know of every watcher.
    const relayed = record.state !== "queued" && bytes <= maxDeferredBytes.attempt;
    if (relayed) {
      const { id, createdAt } = record;
      for (const replica of attempt.followers) {
        this.#post.send(replica, { type: "event", id, createdAt, attempt: attempt.number, event });
      }
    }
    if (this.#unpublishedBytes > maxUnpublishedBytes && !this.#scope.bus.ready()) return;
    let deferred = this.#deferred.get(attempt);
    if (!deferred) {
      deferred = { events: new PackedTexts(), bytes: 0, since: performance.now() };
      this.#deferred.set(attempt, deferred);
    }
    deferred.bytes += bytes;
    this.#deferredBytes += bytes;
    const mayWait =
      relayed &&
      (this.#deferred.size > 1 || deferred.since - attempt.appendedAt < appendEveryMs) &&
      deferred.bytes <= maxDeferredBytes.attempt &&
      this.#deferredBytes <= maxDeferredBytes.instance;
    if (mayWait) {
      pack(deferred.events, event);
      this.#timer ??= setTimeout(() => this.#releaseOldest(), appendEveryMs).unref();
    } else this.release(attempt, event);
  }

  /** Has all its events appended in this turn, and after them `newest`. */
  release(attempt: HeldAttempt, newest?: LoggedEvent): void {
    const deferred = this.#deferred.get(attempt);
    if (!deferred) return;
    this.#deferred.delete(attempt);
    this.#deferredBytes -= deferred.bytes;
    this.#flushed ??= new Promise((resolve) => {
      this.#resolveFlushed = resolve;
    });
    const events = unpack(deferred.events);
    if (newest) events.push(newest);
    const gathered = this.#gathered.get(attempt);
    if (gathered) gathered.push(...events);
    else this.#gathered.set(attempt, events);
    // Appends keep their order, so the latest turn's settles last.
    attempt.published = this.#flushed;
    attempt.appendedAt = performance.now();
    this.#schedule();
  }

  #releaseOldest(): void {
    this.#timer = undefined;
    let released = 0;
    for (const [attempt, { since }] of this.#deferred) {
      const leftMs = since + appendEveryMs - performance.now();
      if (leftMs > 0 || released++ === appendsAtOnce) {
        this.#timer = setTimeout(() => this.#releaseOldest(), Math.max(leftMs, appendGapMs)).unref();
        return;
      }
      this.release(attempt);
    }
  }

  #flush(): void {
    const appends = Promise.all([...this.#gathered].map(([attempt, events]) => this.#append(attempt, events)));
    this.#gathered = new Map();
    this.#resolveFlushed(appends);
    this.#flushed = undefined;
    if (this.#unpublishedBytes > maxUnpublishedBytes && this.#scope.bus.ready())
      void this.#stream.link.holdFor(appends);
  }

  async #append(attempt: HeldAttempt, events: LoggedEvent[]): Promise<void> {
    const { bus, namespace, log } = this.#scope;
    const { id, traceId } = attempt.task.record;
    const bodies = encodeEvents(attempt.number, events, this.#scope.store.now());
    const bytes = bodies.reduce((sum, body) => sum + body.length, 0);
    this.#unpublishedBytes += bytes;
    try {
      await Promise.all(bodies.map((body) => bus.append(logOf(namespace, attempt.task.record), body)));
      this.#stream.outbox.keepEvents(attempt.fence, (events.at(-1) as LoggedEvent).number);
    } catch (error) {
      log.debug({ taskId: id, traceId }, `${events.length} event(s) were lost: ${messageOf(error)}`);
    } finally {
      this.#unpublishedBytes -= bytes;
    }
  }
}
