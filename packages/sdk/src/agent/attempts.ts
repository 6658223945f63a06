import { ChurnMap, ChurnSet, frameBytes, oncePerTurn, type ReachError } from "@agent-reach/protocol";
import type { Assignment } from "@agent-reach/protocol/agent";
import type { Connection } from "../connection/connection.ts";
import { outsideTask } from "../connection/current-task.ts";
import { type UsageMessage, usageMessage } from "../values/usage.ts";
import { Attempt, type AttemptOwner } from "./attempt.ts";
import type { BufferedEvent } from "./event-buffer.ts";
import { Parking } from "./parking.ts";
import { type AttemptResult, bytesOf } from "./result.ts";
import { Slots } from "./slots.ts";

type Frame = {
  accepts: string[];
  stepped: string[];
  suspensions: { fence: string; suspended: boolean; awaitedTaskIds: string[] | undefined }[];
  events: { fence: string; number: number; data: BufferedEvent["data"] }[];
  usages: { fence: string; total: UsageMessage }[];
  results: { fence: string; result: AttemptResult; events: number; entryIds: string[] | undefined }[];
};

export interface Outlet {
  readonly writable: boolean;
  send(frame: Frame | { heartbeat: true } | { lingering: number }): void;
}

const maxEventBytes = 32 * 1024 * 1024;
/** An attempt's accept, suspension, usage and result on the wire, less its output or error. */
const attemptBytes = 256;
const maxIdBytes = 66;

/** The attempts that an instance has in hand, and the telling of them to the router, one frame for each turn. */
export class Attempts implements AttemptOwner {
  readonly connection: Connection;
  readonly eventBudget = { freeBytes: maxEventBytes };
  readonly slots: Slots = new Slots();
  readonly #outlet: () => Outlet;
  readonly #byFence = new ChurnMap<string, Attempt>();
  readonly #changed = new ChurnSet<Attempt>();
  #heartbeatsOwed = 0;
  #lingeringSent = 0;
  readonly #parking: Parking;
  readonly #flushSoon = oncePerTurn(() => this.flush());

  constructor(connection: Connection, outlet: () => Outlet) {
    this.connection = connection;
    this.#outlet = outlet;
    this.#parking = new Parking(connection);
  }

  get size(): number {
    return this.#byFence.size;
  }

  has(fence: string): boolean {
    return this.#byFence.has(fence);
  }

  get(fence: string): Attempt | undefined {
    return this.#byFence.get(fence);
  }

  /** Undefined if it is in hand already. */
  add(assignment: Assignment): Attempt | undefined {
    if (this.#byFence.has(assignment.fence)) return undefined;
    const attempt = new Attempt(assignment, this);
    this.#byFence.set(assignment.fence, attempt);
    this.changed(attempt);
    return attempt;
  }

  changed(attempt: Attempt): void {
    const first = this.#changed.size === 0;
    this.#changed.add(attempt);
    // Otherwise a flush is coming already: in this turn, or when the stream has room.
    if (first) outsideTask(this.#flushSoon);
  }

  slotFreed(): void {
    outsideTask(this.#flushSoon);
  }

  /** The answer follows every accept that is owed: the router takes back what is not accepted by then. */
  answerHeartbeat(): void {
    this.#heartbeatsOwed++;
    this.#flushSoon();
  }

  eventsKept(fence: string, number: number): void {
    this.#byFence.get(fence)?.events?.dropUpTo(number);
  }

  /** The router needs to hear no more of it. With a `reason`, its handler is stopped. */
  remove(fence: string, reason?: ReachError): void {
    const attempt = this.#byFence.get(fence);
    if (!attempt) return;
    if (reason) attempt.abort(reason);
    if (this.slots.lingering !== this.#lingeringSent) outsideTask(this.#flushSoon);
    attempt.events?.dropUpTo(attempt.events.last);
    this.#parking.forget(attempt);
    this.#byFence.delete(fence);
    this.#changed.delete(attempt);
  }

  /** From now on, a handler that is suspended is parked. */
  beginParking(): void {
    outsideTask(() => this.#parking.drain());
  }

  releaseAll(reason: ReachError): void {
    for (const attempt of this.#byFence.values()) attempt.release(reason);
  }

  removeAll(reason: ReachError): void {
    for (const fence of this.#byFence.keys()) this.remove(fence, reason);
  }

  /** For a new stream's first frame. All that was not acknowledged is sent again by the next flush. */
  introduce(): { taskId: string; fence: string; suspended: boolean }[] {
    this.#heartbeatsOwed = 0;
    this.#lingeringSent = 0;
    return [...this.#byFence.values()].map((attempt) => {
      attempt.acceptSent = false;
      attempt.awaitingSent = undefined;
      attempt.usageSent = undefined;
      attempt.resultSent = false;
      attempt.suspensionSent = attempt.suspended;
      attempt.events?.rewind();
      this.#changed.add(attempt);
      return { taskId: attempt.taskId, fence: attempt.fence, suspended: attempt.suspended };
    });
  }

  flush(): void {
    outsideTask(() => this.#reviewWaits());
    // Ahead of the results, so that the router does not fill a slot that they only seem to free.
    // The router holds an aborted handler's slot only until a heartbeat is answered, so that cannot go first either.
    if (this.#outlet().writable || this.#heartbeatsOwed > 0) this.#tellLingering();
    while (this.#changed.size > 0 && this.#outlet().writable) {
      const frame = this.#takeFrame();
      if (Object.values(frame).some((list) => list.length > 0)) this.#outlet().send(frame);
    }
    if (this.#changed.size > 0) return;
    for (; this.#heartbeatsOwed > 0; this.#heartbeatsOwed--) this.#outlet().send({ heartbeat: true });
  }

  #reviewWaits(): void {
    for (const attempt of this.#changed) {
      if (!attempt.stirred) continue;
      attempt.stirred = false;
      this.#parking.review(attempt);
    }
    this.#parking.makeRoom();
  }

  #tellLingering(): void {
    const { lingering } = this.slots;
    if (lingering === this.#lingeringSent) return;
    this.#lingeringSent = lingering;
    this.#outlet().send({ lingering });
  }

  #takeFrame(): Frame {
    const frame: Frame = { accepts: [], stepped: [], suspensions: [], events: [], usages: [], results: [] };
    let bytes = 0;
    for (const attempt of this.#changed) {
      const { fence, events, usage, result } = attempt;
      bytes += attemptBytes;
      if (attempt.stepped) frame.stepped.push(fence);
      attempt.stepped = false;
      if (usage && usage !== attempt.usageSent) {
        frame.usages.push({ fence, total: usageMessage(usage) });
        attempt.usageSent = usage;
      }
      while (bytes < frameBytes) {
        const event = events?.takeUnsent();
        if (!event) break;
        frame.events.push({ fence, number: event.number, data: event.data });
        bytes += event.bytes;
      }
      this.#changed.delete(attempt);
      if (bytes >= frameBytes) {
        // The rest goes behind the others, so that one talkative handler holds nobody up.
        this.#changed.add(attempt);
      } else if (result && !attempt.resultSent) {
        const entryIds = attempt.lastEntries;
        frame.results.push({ fence, result, events: events?.last ?? 0, entryIds });
        bytes += bytesOf(result) + (entryIds ? JSON.stringify(entryIds).length : 0);
        attempt.resultSent = true;
        attempt.acceptSent = true;
      }
      if (!attempt.acceptSent) frame.accepts.push(fence);
      attempt.acceptSent = true;
      const { suspended, awaiting } = attempt;
      if (!result && (suspended !== attempt.suspensionSent || awaiting !== attempt.awaitingSent)) {
        attempt.suspensionSent = suspended;
        attempt.awaitingSent = awaiting;
        frame.suspensions.push({ fence, suspended, awaitedTaskIds: awaiting });
        bytes += (awaiting?.length ?? 0) * maxIdBytes;
      }
      if (bytes >= frameBytes) break;
    }
    return frame;
  }
}
