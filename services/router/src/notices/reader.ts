import type { Bus } from "@agent-reach/bus";
import type { TopicTest } from "@agent-reach/protocol";
import type { Log, Loops } from "@agent-reach/service-kit";
import { Feed, holds, type Page } from "./feed.ts";
import { isBefore, type Place, type PlacedNotice, placeAfter } from "./notice-log.ts";

export interface Reading {
  notices: PlacedNotice[];
  /** Where to read on. */
  next: Place;
  /** Whether the log may have dropped notices that belonged here. */
  gap: boolean;
}

/** Reads the notices that match one pattern. It holds at most one page of its own. */
export class Reader {
  readonly #feed: Feed;
  readonly #matches: TopicTest;
  #page: Page | undefined;

  constructor(feed: Feed, matches: TopicTest) {
    this.#feed = feed;
    this.#matches = matches;
  }

  /** The place of the next notice to be published. */
  async end(): Promise<Place> {
    return placeAfter(await this.#feed.end());
  }

  /** Whether the log is known to go on from a place. */
  hasMore(from: Place): boolean {
    return from.position <= this.#feed.tip;
  }

  /** Reads up to `limit` notices of one page, from a place that the log has reached. */
  async read(from: Place, limit: number): Promise<Reading> {
    if (!this.#page || !holds(this.#page, from.position)) this.#page = await this.#feed.pageAt(from.position);
    const page = this.#page;
    const gap = from.position <= page.droppedThrough;
    const notices: PlacedNotice[] = [];
    for (const notice of page.notices) {
      if (isBefore(notice, from) || !this.#matches(notice.topic)) continue;
      if (notices.length === limit) return { notices, next: { position: notice.position, index: notice.index }, gap };
      notices.push(notice);
    }
    return { notices, next: placeAfter(page.end), gap };
  }
}

/** Keeps a feed for each namespace that has readers on this replica. */
export class Readers {
  readonly #feeds = new Map<string, { feed: Feed; started?: Promise<void> }>();
  readonly #bus: Bus;
  readonly #loops: Loops;
  readonly #log: Log;

  constructor(bus: Bus, loops: Loops, log: Log) {
    this.#bus = bus;
    this.#loops = loops;
    this.#log = log;
  }

  /** Lends `work` a reader. Meanwhile `onNews` hears of each advance of the log, and whether a notice in it matches. */
  async with(
    namespace: string,
    matches: TopicTest,
    onNews: (matched: boolean) => void,
    work: (reader: Reader) => Promise<void>,
  ): Promise<void> {
    const shared = this.#feeds.get(namespace) ?? { feed: new Feed(this.#bus, namespace) };
    this.#feeds.set(namespace, shared);
    const listener = (page: Page): void => onNews(page.notices.some(({ topic }) => matches(topic)));
    shared.feed.listen(listener);
    try {
      shared.started ??= shared.feed.start(this.#loops, this.#log);
      await shared.started;
      await work(new Reader(shared.feed, matches));
    } finally {
      if (shared.feed.unlisten(listener)) this.#feeds.delete(namespace);
    }
  }
}
