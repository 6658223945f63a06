import type { Bus, LogName } from "@agent-reach/bus";
import { messageOf } from "@agent-reach/protocol";
import type { Log, Loops } from "@agent-reach/service-kit";
import { Alarm } from "./alarm.ts";
import { decodeEntry, logOf, type PlacedNotice } from "./notice-log.ts";

/** All that the log still had of the positions past `after`, up to and including `end`. */
export interface Page {
  after: number;
  end: number;
  notices: PlacedNotice[];
  /** Entries up to this position may have been dropped before the page was read. */
  droppedThrough: number;
  size: number;
}

export function holds(page: Page, position: number): boolean {
  return page.after < position && position <= page.end;
}

const pageEntries = 64;
const maxRecentPages = 256;
const maxRecentSize = 4 * 1024 * 1024;
/** `follow` is best effort, so the log is also read this often. */
const pollMs = 1_000;

/**
 * This replica's view of one namespace's log. It reads each new entry once for all the subscribers here, and keeps
 * the latest pages. A subscriber that falls further behind reads from the bus, so the log is its buffer.
 */
export class Feed {
  /** Every entry up to here can be read. */
  tip = 0;
  readonly #bus: Bus;
  readonly #name: LogName;
  readonly #listeners = new Set<(page: Page) => void>();
  readonly #recent: Page[] = [];
  readonly #alarm = new Alarm();
  #recentSize = 0;

  constructor(bus: Bus, namespace: string) {
    this.#bus = bus;
    this.#name = logOf(namespace);
  }

  /** Asks the bus, and so may be ahead of `tip`. */
  end(): Promise<number> {
    return this.#bus.endOfLog(this.#name);
  }

  /** The page with a position that the log is known to have reached. */
  async pageAt(position: number): Promise<Page> {
    const recent = this.#recent.findLast((page) => holds(page, position));
    return recent ?? this.#read(position - 1, Math.max(this.tip, position));
  }

  listen(listener: (page: Page) => void): void {
    this.#listeners.add(listener);
  }

  /** Gives whether that was the last listener, with which the feed ends. */
  unlisten(listener: (page: Page) => void): boolean {
    this.#listeners.delete(listener);
    if (this.#listeners.size === 0) this.#alarm.ring();
    return this.#listeners.size === 0;
  }

  async start(loops: Loops, log: Log): Promise<void> {
    this.tip = await this.end();
    const unfollow = await this.#bus.follow(this.#name, this.#alarm.ring);
    this.#alarm.ring();
    loops.run("following notices", this.#follow(log).finally(unfollow));
  }

  async #follow(log: Log): Promise<void> {
    let failing = false;
    for (let rung = await this.#alarm.wait(pollMs); this.#listeners.size > 0; rung = await this.#alarm.wait(pollMs)) {
      try {
        // Moving on to the end keeps the cursors of a quiet namespace within what the bus retains.
        const page = await this.#read(this.tip, rung ? this.tip : await this.end());
        if (page.end > this.tip) this.#add(page);
        if (page.notices.length > 0) this.#alarm.ring();
        failing = false;
      } catch (error) {
        const { namespace } = this.#name;
        if (!failing) log.warn({ namespace }, `reading notices failed, and will be retried: ${messageOf(error)}`);
        failing = true;
      }
    }
  }

  #add(page: Page): void {
    this.tip = page.end;
    this.#recent.push(page);
    this.#recentSize += page.size;
    while (this.#recent.length > maxRecentPages || this.#recentSize > maxRecentSize) {
      this.#recentSize -= this.#recent.shift()?.size ?? 0;
    }
    for (const listener of this.#listeners) listener(page);
  }

  /** `reached` is a position that the log had reached before this call. */
  async #read(after: number, reached: number): Promise<Page> {
    const entries = await this.#bus.readLog(this.#name, after, pageEntries);
    const end = entries.at(-1)?.position ?? Math.max(after, reached);
    const unbroken = end - after === entries.length;
    return {
      after,
      end,
      notices: entries.flatMap(decodeEntry),
      droppedThrough: unbroken ? 0 : await this.#bus.startOfLog(this.#name),
      size: entries.reduce((size, { body }) => size + body.length, 0),
    };
  }
}
