import { createHash } from "node:crypto";
import { type Bus, maxBodyBytes } from "@agent-reach/bus";
import { type Limits, pause, ReachError, splitBatch } from "@agent-reach/protocol";
import { type Guard, maxTransactions, type Store, type Write } from "@agent-reach/store";
import type { Heritage } from "../task/heritage.ts";
import { keepHeritage } from "./heritage.ts";
import {
  bytesOf,
  decodeEntry,
  encodeEntry,
  formatVersion,
  logOf,
  type NoticeData,
  parseVersioned,
} from "./notice-log.ts";
import type { Triggers } from "./triggers.ts";

export interface AppenderParts {
  store: Store;
  bus: Bus;
  limits: Limits;
}

/** A notice that is to be in the log once, by its idempotency key or else by its id. The appender updates it. */
export interface Candidate {
  /** It takes the id of an earlier notice with its key. */
  readonly notice: NoticeData;
  /** The heritage of what led to it, if it is in a chain. */
  readonly origin: Heritage | undefined;
  readonly recordKey: string;
  /** Of its data, if it has an idempotency key. */
  readonly digest: string | undefined;
  /** Of its record. */
  version: number;
  /** It is a `repeat` of a notice in the log, or in `conflict` with one that has its key or id and differs. */
  fate?: "appended" | "repeat" | "conflict";
  /** After a conflict, whether another candidate is the same as the notice that was there first. */
  isRival?: (other: Candidate) => boolean;
}

/**
 * Written before a notice is appended. It cannot say whether the append happened, since a router may die between
 * the two, so it says where in the log to look.
 */
interface Reservation {
  /** The notice lies after this position, if anywhere. */
  after: number;
  /** Until then its writer may still be appending, and nobody else may. */
  untilMs: number;
}

/** An idempotency key outlasts the log, so its record also says what the notice was, and at last that it is there. */
type KeyRecord = { id: string; digest: string } & (Reservation | { appended: true });

const lookAgainMs = 50;
const digestOf = (text: string): string => createHash("sha256").update(text).digest("base64url");

export function candidateOf(notice: NoticeData, idempotencyKey: string, origin: Heritage | undefined): Candidate {
  if (idempotencyKey === "")
    return { notice, origin, recordKey: `notices:id:${notice.id}`, digest: undefined, version: 0 };
  const recordKey = `notices:key:${digestOf(JSON.stringify([notice.topic, idempotencyKey]))}`;
  return { notice, origin, recordKey, digest: digestOf(notice.json), version: 0 };
}

/** Appends notices to a namespace's log, each once, however many replicas are asked to. */
export class Appender {
  readonly #parts: AppenderParts;
  readonly #namespace: string;
  readonly #signal: AbortSignal;
  readonly #triggers: Triggers;

  constructor(parts: AppenderParts, namespace: string, signal: AbortSignal, triggers: Triggers) {
    this.#parts = parts;
    this.#namespace = namespace;
    this.#signal = signal;
    this.#triggers = triggers;
  }

  /** Sets the fate of each. No two may have the same `recordKey`. */
  async append(candidates: Iterable<Candidate>): Promise<void> {
    // One after another, so that a failure leaves no later notice in the log without the earlier ones.
    for (const batch of splitBatch(candidates, ({ notice }) => bytesOf(notice), maxBodyBytes, maxTransactions)) {
      await this.#appendOnce(batch);
    }
  }

  async #appendOnce(batch: Candidate[]): Promise<void> {
    const { store, bus, limits } = this.#parts;
    const log = logOf(this.#namespace);
    let unsent = batch;
    while (unsent.length > 0) {
      const after = await bus.endOfLog(log);
      const reserve = (untilMs: number, ...more: Guard[]): Promise<boolean> =>
        this.#reserve(unsent, { after, untilMs }, more);
      if (!(await reserve(store.now() + limits.requestTimeoutMs, this.#triggers.mark.guard))) {
        await this.#triggers.mark.catchUp();
        unsent = await this.#stillUnsent(unsent);
        continue;
      }
      try {
        // The runs come first, so that a notice which is in the log has them all, and its repeat need start none.
        const starting = this.#triggers.start(unsent);
        if (starting) {
          await starting;
          // They may have taken the time that was reserved for the append.
          if (!(await reserve(store.now() + limits.requestTimeoutMs))) {
            unsent = await this.#stillUnsent(unsent);
            continue;
          }
        }
        await bus.append(log, encodeEntry(unsent.map(({ notice }) => notice)));
      } catch (error) {
        // Spares the resend its wait.
        await reserve(0).catch(() => {});
        throw error;
      }
      for (const candidate of unsent) candidate.fate = "appended";
      await this.#confirmKeys(unsent);
      return;
    }
  }

  /** All or none, so that two sends of one batch cannot each hold a part and wait for the other. */
  async #reserve(candidates: Candidate[], reservation: Reservation, more: Guard[]): Promise<boolean> {
    const { store, limits } = this.#parts;
    const idMs = limits.idRetentionMs + limits.requestTimeoutMs;
    const writes = candidates.map((candidate) => {
      const { notice, digest } = candidate;
      if (digest === undefined) return put(candidate, reservation, idMs);
      return put(candidate, { id: notice.id, digest, ...reservation }, Math.max(idMs, limits.idempotencyRetentionMs));
    });
    for (const { notice, origin } of candidates) if (origin) writes.push(keepHeritage(origin, notice, limits));
    const guards = [...candidates.map(unchanged), ...more];
    const [result] = await store.commit(this.#namespace, [{ guards, writes }]);
    if (result?.applied) for (const candidate of candidates) candidate.version++;
    return result?.applied === true;
  }

  /** If this fails the notices are published all the same, and a repeat finds them in the log. */
  async #confirmKeys(inLog: Candidate[]): Promise<void> {
    const { store, limits } = this.#parts;
    const transactions = inLog.flatMap((candidate) => {
      const { notice, digest } = candidate;
      if (digest === undefined) return [];
      const confirmation = put(candidate, { id: notice.id, digest, appended: true }, limits.idempotencyRetentionMs);
      return [{ guards: [unchanged(candidate)], writes: [confirmation] }];
    });
    if (transactions.length > 0) await store.commit(this.#namespace, transactions).catch(() => {});
  }

  /** Waits until each either has a fate or is free to append, and gives the latter. */
  async #stillUnsent(candidates: Candidate[]): Promise<Candidate[]> {
    const { store } = this.#parts;
    for (let open = candidates; ; ) {
      // Taken before the search, so that a reservation that counts as over was over when the log was read.
      const now = store.now();
      const reserved = await this.#readRecords(open);
      await this.#search(reserved);
      await this.#confirmKeys([...reserved.keys()].filter(({ fate }) => fate === "repeat"));
      open = open.filter(({ fate }) => !fate);
      if (open.every((candidate) => (reserved.get(candidate)?.untilMs ?? 0) <= now)) return open;
      await pause(lookAgainMs, this.#signal);
      if (this.#signal.aborted) throw new ReachError("CANCELED", "the publisher went away");
    }
  }

  /** Settles those whose record says enough, and gives the reservations of the rest. */
  async #readRecords(candidates: Candidate[]): Promise<Map<Candidate, Reservation>> {
    const keys = candidates.map(({ recordKey }) => recordKey);
    const { records } = await this.#parts.store.read(this.#namespace, { records: keys });
    const reserved = new Map<Candidate, Reservation>();
    for (const [index, candidate] of candidates.entries()) {
      const stored = records[index];
      candidate.version = stored?.version ?? 0;
      if (!stored) continue;
      const record = parseVersioned<Reservation | KeyRecord>("a notice's reservation", stored.value);
      if ("id" in record) candidate.notice.id = record.id;
      if ("digest" in record && record.digest !== candidate.digest) {
        candidate.fate = "conflict";
        candidate.isRival = ({ digest }) => digest === record.digest;
      } else if ("appended" in record) candidate.fate = "repeat";
      else reserved.set(candidate, record);
    }
    return reserved;
  }

  /** Settles those that are in the log. */
  async #search(reserved: Map<Candidate, Reservation>): Promise<void> {
    if (reserved.size === 0) return;
    const { bus } = this.#parts;
    const log = logOf(this.#namespace);
    const sought = new Map([...reserved.keys()].map((candidate) => [candidate.notice.id, candidate]));
    const end = await bus.endOfLog(log);
    let position = Math.min(...[...reserved.values()].map(({ after }) => after));
    while (sought.size > 0 && position < end) {
      const entries = await bus.readLog(log, position, 16);
      for (const found of entries.flatMap(decodeEntry)) {
        const candidate = sought.get(found.id);
        sought.delete(found.id);
        if (!candidate) continue;
        candidate.fate = isSame(candidate.notice, found) ? "repeat" : "conflict";
        candidate.isRival = ({ notice }) => isSame(notice, found);
      }
      position = entries.at(-1)?.position ?? end;
    }
  }
}

export function isSame(a: NoticeData, b: NoticeData): boolean {
  return a.topic === b.topic && a.json === b.json;
}

function unchanged({ recordKey, version }: Candidate): Guard {
  return { on: "version", key: recordKey, version };
}

function put({ recordKey, version }: Candidate, record: Reservation | KeyRecord, ttlMs: number): Write {
  const value = JSON.stringify({ v: formatVersion, ...record });
  return { op: "put", key: recordKey, version: version + 1, value, ttlMs };
}
