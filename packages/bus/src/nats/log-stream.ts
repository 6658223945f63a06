import { ReachError } from "@agent-reach/protocol";
import { nanos, type PubAck, type StreamInfo } from "nats";
import { type LogEntry, maxBodyBytes } from "../bus.ts";
import { freshPosition } from "../format.ts";
import { errCodes, type Link, unless } from "./link.ts";

export interface LogBounds {
  maxBytes: number;
  maxAgeMs: number;
}

const maxRepairRounds = 8;

/**
 * All the logs of one kind: a stream with a subject for each.
 *
 * A stream that is made again counts from 1 again. So each has a *base* at the end of its name, and a position is
 * the base plus the sequence number. Every acknowledgement names its stream, and every read fails on a name that is
 * gone, so no replica can pair a number with the wrong base.
 */
export class LogStream {
  readonly #link: Link;
  readonly #prefix: string;
  readonly #bounds: LogBounds;
  #name = "";
  /** The highest position that this process has seen. */
  #highest = 0;
  #repairing: Promise<void> | undefined;

  /** `prefix` begins every subject, and with "-" for "." the stream's name. */
  constructor(link: Link, prefix: string, bounds: LogBounds) {
    this.#link = link;
    this.#prefix = prefix;
    this.#bounds = bounds;
  }

  /** A failed append is not tried again here, where it could land after a later one. */
  async append(key: string, body: string): Promise<number> {
    const { stream, seq } = await this.#link.request<PubAck>(`${this.#prefix}.log.${key}`, body);
    return this.#seen(stream, seq);
  }

  read(key: string, after: number, limit: number): Promise<LogEntry[]> {
    return this.#onStream(async (name) => {
      const entries: LogEntry[] = [];
      let seq = Math.max(after - baseOf(name), 0) + 1;
      for (let bytes = 0; entries.length < limit && bytes < maxBodyBytes; ) {
        const request = this.#link.api<{ message: { seq: number; data?: string } }>(`STREAM.MSG.GET.${name}`, {
          seq,
          next_by_subj: `${this.#prefix}.log.${key}`,
        });
        const found = await unless([errCodes.noMessage], request);
        if (!found) break;
        const body = Buffer.from(found.message.data ?? "", "base64");
        entries.push({ position: this.#seen(name, found.message.seq), body: body.toString() });
        bytes += body.length;
        seq = found.message.seq + 1;
      }
      return entries;
    });
  }

  start(): Promise<number> {
    return this.#onStream(async (name) => baseOf(name) + Math.max((await this.#info(name)).state.first_seq - 1, 0));
  }

  end(): Promise<number> {
    return this.#onStream(async (name) => this.#seen(name, (await this.#info(name)).state.last_seq));
  }

  /** The server repeats each entry on this subject once it is stored. */
  liveSubject(key: string): string {
    return `${this.#prefix}.live.${key}`;
  }

  /** Finds the stream, or makes it. Replicas may do so at the same time. */
  repair(): Promise<void> {
    this.#repairing ??= this.#settle().finally(() => {
      this.#repairing = undefined;
    });
    return this.#repairing;
  }

  /** Gives a stream that an earlier run made this run's retention. */
  async applyRetention(): Promise<void> {
    await this.#onStream(async (name) => {
      const { config } = await this.#info(name);
      const max_age = nanos(this.#bounds.maxAgeMs);
      if (config.max_age === max_age) return true;
      return this.#link.api(`STREAM.UPDATE.${name}`, { ...config, max_age, duplicate_window: 0 });
    });
  }

  async #settle(): Promise<void> {
    for (let round = 0; round < maxRepairRounds; round++) {
      const highest = this.#highest;
      const subject = `${this.#prefix}.log.*`;
      const { streams } = await this.#link.api<{ streams: string[] | null }>("STREAM.NAMES", { subject });
      // The server refuses a second stream on the same subjects, unless both are made at once.
      const [name, ...rivals] = (streams ?? []).sort();
      for (const rival of rivals) await this.#delete(rival);
      if (name === undefined) {
        await this.#create(subject);
        continue;
      }
      const info = await unless([errCodes.noStream], this.#info(name));
      if (!info) continue;
      if (this.#seen(name, info.state.last_seq) >= highest) {
        this.#name = name;
        return;
      }
      // It went back in time, as after a restore, and would give out positions that readers have passed.
      await this.#delete(name);
    }
    throw new ReachError("UNAVAILABLE", `the stream of ${this.#prefix} on ${this.#link.name} keeps changing`);
  }

  async #create(subject: string): Promise<void> {
    const name = `${this.#prefix.replaceAll(".", "-")}-${freshPosition(this.#highest + 1)}`;
    const request = this.#link.api(`STREAM.CREATE.${name}`, {
      name,
      subjects: [subject],
      storage: "file",
      discard: "old",
      max_bytes: this.#bounds.maxBytes,
      max_age: nanos(this.#bounds.maxAgeMs),
      republish: { src: subject, dest: this.liveSubject("{{wildcard(1)}}") },
    });
    await unless([errCodes.overlap, errCodes.nameInUse], request);
  }

  async #delete(name: string): Promise<void> {
    await unless([errCodes.noStream], this.#link.api(`STREAM.DELETE.${name}`));
  }

  #info(name: string): Promise<StreamInfo> {
    return this.#link.api(`STREAM.INFO.${name}`);
  }

  async #onStream<T>(work: (name: string) => Promise<T>): Promise<T> {
    const result = await unless([errCodes.noStream], work(this.#name));
    if (result !== undefined) return result;
    await this.repair();
    return work(this.#name);
  }

  #seen(name: string, seq: number): number {
    const position = baseOf(name) + seq;
    this.#highest = Math.max(this.#highest, position);
    return position;
  }
}

function baseOf(name: string): number {
  return Number(name.slice(name.lastIndexOf("-") + 1));
}
