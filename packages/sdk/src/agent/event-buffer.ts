import { PackedTexts } from "@agent-reach/protocol";

export interface BufferedEvent {
  number: number;
  data: { case: "progressJson" | "deltaJson"; value: string };
  bytes: number;
}

/** The bytes that the buffers of one instance may still hold between them. */
export interface EventBudget {
  freeBytes: number;
}

/** An event's fence, number and framing on the wire, which is more than it takes in memory. */
const overheadBytes = 128;

/** One attempt's events, from when they are emitted until the router has kept them. */
export class EventBuffer {
  /** The number of the latest event. */
  last = 0;
  readonly #budget: EventBudget;
  readonly #events = new PackedTexts();
  #first = 1;
  #sent = 0;
  /** Where the one after the last sent lies, unless it was dropped. */
  #unsentAt = 0;

  constructor(budget: EventBudget) {
    this.#budget = budget;
  }

  get hasUnsent(): boolean {
    return Math.max(this.#sent, this.#first - 1) < this.last;
  }

  /** Past the budget the oldest give way, never the newest. Watchers see the jump in numbers as a gap. */
  add(data: BufferedEvent["data"]): void {
    this.last++;
    this.#budget.freeBytes -= overheadBytes + this.#events.push(Number(data.case === "deltaJson"), data.value);
    while (this.#budget.freeBytes < 0 && this.#first < this.last) this.dropUpTo(this.#first);
  }

  takeUnsent(): BufferedEvent | undefined {
    if (!this.hasUnsent) return undefined;
    this.#sent = Math.max(this.#sent + 1, this.#first);
    const { mark, text, bytes, next } = this.#events.at(Math.max(this.#unsentAt, this.#events.start));
    this.#unsentAt = next;
    const data: BufferedEvent["data"] = { case: mark ? "deltaJson" : "progressJson", value: text };
    return { number: this.#sent, data, bytes: overheadBytes + bytes };
  }

  dropUpTo(number: number): void {
    for (; this.#first <= Math.min(number, this.last); this.#first++) {
      this.#budget.freeBytes += overheadBytes + this.#events.shift();
    }
  }

  /** All that it holds count as unsent again. */
  rewind(): void {
    this.#sent = 0;
    this.#unsentAt = 0;
  }
}
