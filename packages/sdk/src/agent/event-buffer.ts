export interface BufferedEvent {
  number: number;
  data: { case: "progressJson" | "deltaJson"; value: string };
  bytes: number;
}

/** The bytes that the buffers of one instance may still hold between them. */
export interface EventBudget {
  freeBytes: number;
}

/** An event's fence, number and framing on the wire, and about its cost in memory. */
const overheadBytes = 128;

/** One attempt's events, from when they are emitted until the router has kept them. */
export class EventBuffer {
  /** The number of the latest event. */
  last = 0;
  readonly #budget: EventBudget;
  readonly #events = new Map<number, BufferedEvent>();
  #first = 1;
  #sent = 0;

  constructor(budget: EventBudget) {
    this.#budget = budget;
  }

  get hasUnsent(): boolean {
    return Math.max(this.#sent, this.#first - 1) < this.last;
  }

  /** Past the budget the oldest give way, never the newest. Watchers see the jump in numbers as a gap. */
  add(data: BufferedEvent["data"]): void {
    const event = { number: ++this.last, data, bytes: overheadBytes + Buffer.byteLength(data.value) };
    this.#events.set(event.number, event);
    this.#budget.freeBytes -= event.bytes;
    while (this.#budget.freeBytes < 0 && this.#first < this.last) this.dropUpTo(this.#first);
  }

  takeUnsent(): BufferedEvent | undefined {
    if (!this.hasUnsent) return undefined;
    this.#sent = Math.max(this.#sent + 1, this.#first);
    return this.#events.get(this.#sent);
  }

  dropUpTo(number: number): void {
    for (; this.#first <= Math.min(number, this.last); this.#first++) {
      this.#budget.freeBytes += (this.#events.get(this.#first) as BufferedEvent).bytes;
      this.#events.delete(this.#first);
    }
  }

  /** All that it holds count as unsent again. */
  rewind(): void {
    this.#sent = 0;
  }
}
