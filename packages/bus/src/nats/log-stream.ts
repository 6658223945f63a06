import { ReachError } from "@agent-reach/protocol";
import { nanos, type StreamInfo } from "nats";
import { type LogEntry, maxBodyBytes } from "../bus.ts";
import { freshPosition } from "../format.ts";
import { Appends } from "./appends.ts";
import { Leader } from "./leader.ts";
import { errCodes, type Link, Refusal, unless } from "./link.ts";

export interface LogSettings {
  maxBytes: number;
  maxAgeMs: number;
  /** The servers that keep a copy. With none given, three of a cluster do, and a stream that has more keeps them. */
  replicas: number | undefined;
}

const maxRepairRounds = 8;
/** The fewest that outlast the loss of one. */
const usualReplicas = 3;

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
  readonly #settings: LogSettings;
  readonly #leader: Leader;
  readonly #appends: Appends;
  #name = "";
  /** The highest position that this process has seen. */
  #highest = 0;
  #repairing: Promise<void> | undefined;

  /** `prefix` begins every subject, and with "-" for "." the stream's name. */
  constructor(link: Link, prefix: string, settings: LogSettings) {
    this.#link = link;
    this.#prefix = prefix;
    this.#settings = settings;
    // No log has so short a key.
    this.#leader = new Leader(link, `${prefix}.log.mark`);
    this.#appends = new Appends(link, this.#leader);
  }

  async append(key: string, body: string): Promise<number> {
    const { stream, seq } = await this.#appends.send(`${this.#prefix}.log.${key}`, body);
    return this.#seen(stream, seq);
  }

  read(key: string, after: number, limit: number): Promise<LogEntry[]> {
    return this.#onStream(async (name) => {
      const { proofs } = this.#leader;
      const entries = await this.#page(name, key, after, limit);
      if (!this.#link.clustered || entries.length === limit) return entries;
      // Any server's entries are right, but that there are no more is only as good as the leader that said so.
      await this.#info(name);
      return proofs === this.#leader.proofs ? entries : this.#page(name, key, after, limit);
    });
  }

  start(): Promise<number> {
    return this.#onStream(async (name) => baseOf(name) + Math.max((await this.#info(name)).state.first_seq - 1, 0));
  }

  end(): Promise<number> {
    return this.#onStream(async (name) => this.#seen(name, (await this.#info(name)).state.last_seq));
  }

  info(): Promise<StreamInfo> {
    return this.#onStream((name) => this.#info(name));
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

  /** Gives a stream that an earlier run made this run's retention and replicas. */
  async applySettings(): Promise<void> {
    const { config } = await this.info();
    const max_age = nanos(this.#settings.maxAgeMs);
    const num_replicas = this.#replicas(config.num_replicas);
    if (config.max_age === max_age && config.num_replicas === num_replicas) return;
    await this.#configure("UPDATE", { ...config, max_age, num_replicas, duplicate_window: 0 });
  }

  /** Only the leader answers these. A direct get would be quicker, but any follower may answer that. */
  async #page(name: string, key: string, after: number, limit: number): Promise<LogEntry[]> {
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
  }

  async #settle(): Promise<void> {
    let doubted = false;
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
      // Only a fresh proof of that may cost the entries.
      if (doubted) await this.#delete(name);
      else this.#leader.doubt();
      doubted = !doubted;
    }
    throw new ReachError("UNAVAILABLE", `the stream of ${this.#prefix} on ${this.#link.name} keeps changing`);
  }

  async #create(subject: string): Promise<void> {
    const name = `${this.#prefix.replaceAll(".", "-")}-${freshPosition(this.#highest + 1)}`;
    const request = this.#configure("CREATE", {
      name,
      subjects: [subject],
      storage: "file",
      num_replicas: this.#replicas(),
      discard: "old",
      max_bytes: this.#settings.maxBytes,
      max_age: nanos(this.#settings.maxAgeMs),
      republish: { src: subject, dest: this.liveSubject("{{wildcard(1)}}") },
    });
    await unless([errCodes.overlap, errCodes.nameInUse], request);
  }

  #replicas(present: number = 1): number {
    return this.#settings.replicas ?? (this.#link.clustered ? Math.max(present, usualReplicas) : 1);
  }

  async #configure(
    operation: "CREATE" | "UPDATE",
    config: { name: string; num_replicas: number; [field: string]: unknown },
  ): Promise<void> {
    try {
      await this.#link.api(`STREAM.${operation}.${config.name}`, config);
    } catch (error) {
      if (!(error instanceof Refusal && error.errCode === errCodes.noPeers)) throw error;
      throw new ReachError(
        "UNAVAILABLE",
        `${error.message}: the streams need ${config.num_replicas} servers that are up and have room for them; ` +
          "start more, or lower REACH_NATS_REPLICAS",
      );
    }
  }

  async #delete(name: string): Promise<void> {
    await unless([errCodes.noStream], this.#link.api(`STREAM.DELETE.${name}`));
  }

  #info(name: string): Promise<StreamInfo> {
    return this.#leader.info(name);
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
