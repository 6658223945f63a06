import { fromFailure, type ReachError } from "@agent-reach/protocol";
import type { Watched } from "@agent-reach/protocol/router";
import type { TaskEvent } from "@agent-reach/protocol/task";

export interface WatchChanges {
  unwatches: number[];
  watches: { ref: number; taskId: string; afterSeq: bigint; needsAgent: boolean }[];
  resumes: number[];
}

/** One watch, and the events that have come for it and are not yet read. */
export class Feed {
  readonly ref: number;
  readonly taskId: string;
  readonly needsAgent: boolean;
  /** Of the last event that has come. */
  seq: bigint;
  /** As the router has it. */
  standing: "unknown" | "sending" | "paused" | "over" = "unknown";
  unread: TaskEvent[] = [];
  error: ReachError | undefined;
  /** Set while its reader waits. */
  wake: (() => void) | undefined;

  constructor(ref: number, taskId: string, afterSeq: bigint, needsAgent: boolean) {
    this.ref = ref;
    this.taskId = taskId;
    this.seq = afterSeq;
    this.needsAgent = needsAgent;
  }

  get isReadable(): boolean {
    return this.unread.length > 0 || this.standing === "over";
  }
}

/**
 * The watches on a program's stream, and what the router has yet to be told of them. More events are asked for only once
 * all are read, so a watch that is not being read holds one window of them at most.
 */
export class Watches {
  readonly #feeds = new Map<number, Feed>();
  readonly #hungry = new Set<Feed>();
  #closedRefs: number[] = [];
  #lastRef = 0;
  #stopped: ReachError | undefined;
  readonly #changed: () => void;

  constructor(changed: () => void) {
    this.#changed = changed;
  }

  get size(): number {
    return this.#feeds.size;
  }

  get hasChanges(): boolean {
    return this.#hungry.size + this.#closedRefs.length > 0;
  }

  open(taskId: string, afterSeq: bigint, needsAgent: boolean): Feed {
    if (this.#stopped) throw this.#stopped;
    this.#lastRef = (this.#lastRef + 1) % 2 ** 30;
    const feed = new Feed(this.#lastRef, taskId, afterSeq, needsAgent);
    this.#feeds.set(feed.ref, feed);
    return feed;
  }

  /** For a feed that is not readable. Resolves when it may be. */
  news(feed: Feed): Promise<void> {
    if (feed.standing !== "sending") {
      this.#hungry.add(feed);
      this.#changed();
    }
    return new Promise((resolve) => (feed.wake = resolve));
  }

  /** For a feed that is readable. Gives no events only when the watch is over. */
  read(feed: Feed): TaskEvent[] {
    feed.wake = undefined;
    const events = feed.unread;
    if (events.length === 0 && feed.error) throw feed.error;
    feed.unread = [];
    return events;
  }

  /** With an error, what is unread is dropped, and its reader gets that. */
  close(feed: Feed, error?: ReachError): void {
    if (feed.standing === "sending" || feed.standing === "paused") this.#closedRefs.push(feed.ref);
    if (error) feed.unread = [];
    this.#end(feed, error);
    this.#changed();
  }

  receive({ ref, events, paused, over, error }: Watched): void {
    const feed = this.#feeds.get(ref);
    if (!feed) return;
    const last = events.at(-1);
    if (last) feed.seq = last.seq;
    feed.unread = feed.unread.length === 0 ? events : feed.unread.concat(events);
    if (paused) feed.standing = "paused";
    if (over || last?.outcome) this.#end(feed, error && fromFailure(error));
    else feed.wake?.();
  }

  /** The stream broke, and its router's watches went with it. */
  reset(): void {
    this.#closedRefs = [];
    for (const feed of this.#feeds.values()) {
      feed.standing = "unknown";
      if (feed.wake) this.#hungry.add(feed);
    }
  }

  /** What to send about at most `most` watches. It counts as sent. */
  takeChanges(most: number): WatchChanges {
    const changes: WatchChanges = { unwatches: this.#closedRefs.splice(0, most), watches: [], resumes: [] };
    let room = most - changes.unwatches.length;
    for (const feed of this.#hungry) {
      if (room-- === 0) break;
      this.#hungry.delete(feed);
      const { ref, taskId, seq: afterSeq, needsAgent } = feed;
      if (feed.standing === "paused") changes.resumes.push(ref);
      else changes.watches.push({ ref, taskId, afterSeq, needsAgent });
      feed.standing = "sending";
    }
    return changes;
  }

  failAll(error: ReachError): void {
    this.#stopped ??= error;
    for (const feed of this.#feeds.values()) this.#end(feed, error);
  }

  #end(feed: Feed, error: ReachError | undefined): void {
    this.#feeds.delete(feed.ref);
    this.#hungry.delete(feed);
    feed.standing = "over";
    feed.error = error;
    feed.wake?.();
  }
}
