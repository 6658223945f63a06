import { type LogEntry, maxBodyBytes } from "../bus.ts";
import { freshPosition } from "../format.ts";
import { Fifo } from "./fifo.ts";
import type { Segments, StoredEntry } from "./segments.ts";

/** The body is kept as bytes, outside the JavaScript heap. */
type Kept = Omit<StoredEntry, "body"> & { body: Buffer };

/** Counted for each entry, so that tiny ones are bounded too. */
const entryOverheadBytes = 256;

/** All the logs of one kind, which share their bounds and their positions as they do in a JetStream stream. */
export class MemoryLogs {
  readonly #all = new Fifo<Kept>();
  readonly #byKey = new Map<string, Fifo<Kept>>();
  readonly #maxBytes: number;
  readonly #maxAgeMs: number;
  readonly #segments: Segments | undefined;
  #bytes = 0;
  #start = 0;
  #end = 0;

  constructor(maxBytes: number, maxAgeMs: number, segments: Segments | undefined) {
    this.#maxBytes = maxBytes;
    this.#maxAgeMs = maxAgeMs;
    this.#segments = segments;
    for (const entry of segments?.recover() ?? []) {
      this.#keep(entry);
      this.#end = entry.position;
    }
    this.#end = freshPosition(this.#end);
    // With no folder, whatever an earlier run held is lost.
    if (!segments) this.#start = this.#end;
    this.trim();
  }

  get start(): number {
    return this.#start;
  }

  get end(): number {
    return this.#end;
  }

  append(key: string, body: string): number {
    const entry = { position: ++this.#end, atMs: Date.now(), key, body };
    this.#segments?.append(entry);
    this.#keep(entry);
    this.trim();
    return entry.position;
  }

  read(key: string, after: number, limit: number): LogEntry[] {
    this.trim();
    const log = this.#byKey.get(key);
    if (!log) return [];
    const entries: LogEntry[] = [];
    let bytes = 0;
    for (let index = firstAfter(log, after); entries.length < limit && bytes < maxBodyBytes; index++) {
      const entry = log.at(index);
      if (!entry) break;
      entries.push({ position: entry.position, body: entry.body.toString() });
      bytes += entry.body.length;
    }
    return entries;
  }

  /** Drops the oldest entries until the rest are within both bounds. */
  trim(): void {
    const expiredAtMs = Date.now() - this.#maxAgeMs;
    for (let oldest = this.#all.at(0); oldest; oldest = this.#all.at(0)) {
      if (this.#bytes <= this.#maxBytes && oldest.atMs > expiredAtMs) return;
      this.#all.shift();
      this.#start = oldest.position;
      this.#bytes -= oldest.body.length + entryOverheadBytes;
      const log = this.#byKey.get(oldest.key);
      log?.shift();
      if (log?.length === 0) this.#byKey.delete(oldest.key);
      this.#segments?.dropThrough(oldest.position);
    }
  }

  close(): void {
    this.#segments?.close();
  }

  #keep(entry: StoredEntry): void {
    const kept = { ...entry, body: Buffer.from(entry.body) };
    const log = this.#byKey.get(entry.key) ?? new Fifo();
    this.#byKey.set(entry.key, log);
    log.push(kept);
    this.#all.push(kept);
    this.#bytes += kept.body.length + entryOverheadBytes;
  }
}

function firstAfter(log: Fifo<Kept>, position: number): number {
  let [low, high] = [0, log.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((log.at(middle) as Kept).position > position) high = middle;
    else low = middle + 1;
  }
  return low;
}
