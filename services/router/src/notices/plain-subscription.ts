import { frameBytes, hasReason } from "@agent-reach/protocol";
import type { Hearing } from "../access/topic-rights.ts";
import { Alarm } from "./alarm.ts";
import { bytesOf, isBefore, type Place, toCursor } from "./notice-log.ts";
import type { Reader, Readers } from "./reader.ts";
import type { Subscriber, WelcomeInit } from "./subscriber.ts";

export interface Interest extends Hearing {
  namespace: string;
  pattern: string;
}

/** Past this many unanswered deliveries, or `frameBytes` of them, the subscriber's notices wait in the log. */
const maxUnanswered = 1024;
const retryMs = 500;

/** Sends one subscriber every matching notice in order. Its only lasting state is the cursor that the client holds. */
export class PlainSubscription {
  readonly #subscriber: Subscriber;
  readonly #alarm = new Alarm();
  /** Sizes by receipt. */
  readonly #unanswered = new Map<string, number>();
  #unansweredBytes = 0;

  constructor(subscriber: Subscriber) {
    this.#subscriber = subscriber;
    subscriber.onChange = this.#alarm.ring;
    subscriber.onFrame = ({ done, failed }) => {
      for (const receipt of [...done, ...failed]) {
        this.#unansweredBytes -= this.#unanswered.get(receipt) ?? 0;
        this.#unanswered.delete(receipt);
      }
      this.#alarm.ring();
    };
  }

  /** Resolves when the stream is over. */
  run(
    readers: Readers,
    { namespace, matches }: Interest,
    from: Place | undefined,
    welcome: WelcomeInit,
  ): Promise<void> {
    return readers.with(namespace, matches, this.#alarm.ring, async (reader) => {
      const end = await reader.end();
      // A cursor past the end is from a log that has since been lost.
      const start = from && isBefore(from, end) ? from : end;
      this.#subscriber.cursor = toCursor(start);
      this.#subscriber.welcome(welcome);
      if (from && isBefore(end, from)) this.#subscriber.reportGap();
      await this.#pump(reader, start);
    });
  }

  async #pump(reader: Reader, start: Place): Promise<void> {
    let next = start;
    while (!this.#subscriber.signal.aborted) {
      const room = this.#subscriber.congested ? 0 : maxUnanswered - this.#unanswered.size;
      if (room === 0 || this.#unansweredBytes >= frameBytes || !reader.hasMore(next)) {
        await this.#alarm.wait();
        continue;
      }
      try {
        next = await this.#sendPage(reader, next, room);
      } catch (error) {
        if (!hasReason(error, "UNAVAILABLE")) throw error;
        await this.#alarm.wait(retryMs);
      }
    }
  }

  async #sendPage(reader: Reader, from: Place, limit: number): Promise<Place> {
    const { notices, next, gap } = await reader.read(from, limit);
    const deliveries = notices.map((notice) => {
      const receipt = toCursor({ position: notice.position, index: notice.index + 1 });
      const bytes = bytesOf(notice);
      this.#unanswered.set(receipt, bytes);
      this.#unansweredBytes += bytes;
      return { notice, receipt };
    });
    if (gap) this.#subscriber.reportGap();
    this.#subscriber.deliver(deliveries);
    this.#subscriber.cursor = toCursor(next);
    return next;
  }
}
