import { attemptsEnded, numbered } from "../rules/parking/folding.ts";
import { type EndedAttempt, isFinal, type State, type Task, type TaskRecord } from "../task/record.ts";
import type { LoggedEvent } from "./log.ts";

export type TimelineEvent = { seq: number; attempt: number } & (
  | { type: "state"; state: State }
  | { type: "progress" | "delta"; json: string }
  | { type: "gap"; missed: number }
);

// Each attempt has a block of numbers, so that any replica gives an event the same one with no counter in the store.
// In the first block, 1 is the state at submit. In each, 2 is the start, 2 + n the nth event, and the ending is the
// next number, or the block's last if nobody knows how many events there were.
const block = 1_000_000_000;
export const maxEventNumber = block - 10;

function startOf(attempt: number): number {
  return (attempt - 1) * block + 2;
}

function endOf(attempt: number, { events }: EndedAttempt): number {
  return events === undefined ? attempt * block - 1 : startOf(attempt) + events + 1;
}

/** Merges a task's record and its logged events into one order, giving each event at most once. */
export class Timeline {
  /** The last number given. */
  #seq: number;
  /** Every attempt before this one has been given to its end. */
  #openAttempt = 0;
  #given: TimelineEvent[] = [];

  constructor(afterSeq: number) {
    this.#seq = afterSeq;
  }

  /** The events added since the last call. */
  drain(): TimelineEvent[] {
    const given = this.#given;
    this.#given = [];
    return given;
  }

  /** Whether the log may have events that were not given. */
  mayLack({ record, claim }: Task): boolean {
    const lacks = ([attempt, ended]: [number, EndedAttempt]): boolean =>
      (ended.folded !== undefined && this.#seq < startOf(attempt)) ||
      (ended.events !== 0 && this.#seq < endOf(attempt, ended) - (ended.events === undefined ? 0 : 1));
    return claim !== undefined || numbered(record).some(lacks);
  }

  isPast(attempt: number, number: number): boolean {
    return startOf(attempt) + number <= this.#seq;
  }

  /** Adds an event as it happens. Gives false if something that comes before it is missing: the log then has both. */
  addLive(attempt: number, { number, type, json }: LoggedEvent): boolean {
    if (attempt === this.#openAttempt && number === 1) this.#addState(startOf(attempt), attempt, "running");
    const seq = startOf(attempt) + number;
    if (seq === this.#seq + 1) this.#add({ seq, attempt, type, json });
    return seq <= this.#seq;
  }

  /** Adds the log's next event. The record must know of every attempt before this one. */
  addLogged(record: TaskRecord, attempt: number, { number, type, json }: LoggedEvent): void {
    const seq = startOf(attempt) + number;
    const ended = numbered(record).find(([number]) => number === attempt)?.[1];
    if (seq <= this.#seq || (ended && seq >= endOf(attempt, ended))) return;
    this.#addEndedAttempts(record, attempt - 1);
    this.#addState(startOf(attempt), attempt, "running");
    this.#addGapBefore(seq, attempt);
    this.#add({ seq, attempt, type, json });
  }

  /** Adds what the record shows. The log must have been read to its end since the record was. */
  addRecord(record: TaskRecord): void {
    const { attempts, state } = record;
    const count = attemptsEnded(record);
    this.#addEndedAttempts(record, count);
    this.#openAttempt = count + 1;
    const next = startOf(this.#openAttempt);
    if (state === "running" || state === "suspended") this.#addState(next, this.#openAttempt, "running");
    else if (isFinal(state) && (attempts.length === 0 || attempts.at(-1)?.next)) this.#addState(next, count, state);
  }

  #addEndedAttempts(record: TaskRecord, count: number): void {
    this.#addState(1, 0, record.waitedFirst ? "waiting" : "queued");
    for (const [attempt, ended] of numbered(record)) {
      if (attempt > count) break;
      this.#addState(startOf(attempt), attempt, "running");
      if (ended.events !== undefined) this.#addGapBefore(endOf(attempt, ended), attempt);
      this.#addState(endOf(attempt, ended), attempt, ended.next ?? record.state);
    }
  }

  #addGapBefore(seq: number, attempt: number): void {
    this.#add({ seq: seq - 1, attempt, type: "gap", missed: seq - 1 - this.#seq });
  }

  #addState(seq: number, attempt: number, state: State): void {
    this.#add({ seq, attempt, type: "state", state });
  }

  #add(event: TimelineEvent): void {
    if (event.seq <= this.#seq) return;
    this.#seq = event.seq;
    this.#given.push(event);
  }
}
