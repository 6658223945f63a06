import { randomUUID } from "node:crypto";
import { type Bus, maxBodyBytes } from "@agent-reach/bus";
import {
  checkId,
  type FailureData,
  jsonOf,
  type Limits,
  type Principal,
  parsePayload,
  pause,
  quote,
  ReachError,
  splitBatch,
  toFailure,
} from "@agent-reach/protocol";
import type { NoticeSpec } from "@agent-reach/protocol/notice";
import { maxTransactions, type Store, type Transaction } from "@agent-reach/store";
import {
  bytesOf,
  decodeEntry,
  encodeEntry,
  formatVersion,
  logOf,
  type NoticeData,
  parseVersioned,
} from "./notice-log.ts";
import { checkTopic } from "./topics.ts";

interface Parts {
  store: Store;
  bus: Bus;
  limits: Limits;
}

/**
 * Written for an id before its notice is appended. It cannot say whether the append happened, since a router may
 * die between the two, so it says where in the log to look.
 */
interface Reservation {
  /** The notice lies after this position, if anywhere. */
  after: number;
  /** Until then its writer may still be appending, and nobody else may. */
  untilMs: number;
}

export interface Published {
  noticeId: string;
  error?: FailureData | undefined;
}

const lookAgainMs = 50;
const keyOf = ({ id }: NoticeData): string => `notices:id:${id}`;

/** One call of Publish. */
export class Publication {
  readonly #parts: Parts;
  readonly #principal: Principal;
  readonly #signal: AbortSignal;
  /** By id, the notice that has it: the log's if it was published before, or else this call's first. */
  readonly #owners = new Map<string, NoticeData>();

  constructor(parts: Parts, principal: Principal, signal: AbortSignal) {
    this.#parts = parts;
    this.#principal = principal;
    this.#signal = signal;
  }

  async publish(specs: NoticeSpec[]): Promise<Published[]> {
    const { maxBatchTasks } = this.#parts.limits;
    if (specs.length > maxBatchTasks) {
      throw new ReachError("TOO_LARGE", `${specs.length} notices are past the limit of ${maxBatchTasks} in one call`);
    }
    const admitted = specs.map((spec) => this.#admit(spec));
    // One after another, so that a failure leaves no later notice in the log without the earlier ones.
    for (const batch of splitBatch([...this.#owners.values()], bytesOf, maxBodyBytes, maxTransactions)) {
      await this.#appendOnce(batch);
    }
    return admitted.map((item) => ("noticeId" in item ? item : { noticeId: item.id, error: this.#conflictOf(item) }));
  }

  #admit({ id, topic, data }: NoticeSpec): NoticeData | Published {
    const json = jsonOf(data);
    try {
      if (id !== "") checkId("the notice's id", id);
      checkTopic(topic);
      parsePayload("the notice's data", json, this.#parts.limits.maxInlinePayloadBytes, "INVALID_ARGUMENT");
    } catch (error) {
      return { noticeId: id, error: toFailure(error) };
    }
    const { identity: publisher, attempt } = this.#principal;
    const origin = { publisher, atMs: this.#parts.store.now(), taskId: attempt?.taskId, traceId: attempt?.traceId };
    const notice = { id: id || randomUUID(), topic, json, ...origin };
    if (!this.#owners.has(notice.id)) this.#owners.set(notice.id, notice);
    return notice;
  }

  #conflictOf({ id, topic, json }: NoticeData): FailureData | undefined {
    const owner = this.#owners.get(id);
    if (owner?.topic === topic && owner.json === json) return undefined;
    const message = `the id ${quote(id)} belongs to a notice with another topic or other data; use a new id`;
    return toFailure(new ReachError("IDEMPOTENCY_CONFLICT", message));
  }

  async #appendOnce(batch: NoticeData[]): Promise<void> {
    const { store, bus, limits } = this.#parts;
    const { namespace } = this.#principal;
    let unsent = batch.map((notice) => ({ notice, version: 0 }));
    while (unsent.length > 0) {
      const after = await bus.endOfLog(logOf(namespace));
      const reserve = (untilMs: number): Promise<boolean> => this.#reserve(unsent, { after, untilMs });
      if (!(await reserve(store.now() + limits.requestTimeoutMs))) {
        unsent = await this.#stillUnsent(unsent.map(({ notice }) => notice));
        continue;
      }
      try {
        await bus.append(logOf(namespace), encodeEntry(unsent.map(({ notice }) => notice)));
        return;
      } catch (error) {
        // Spares the resend its wait.
        await reserve(0).catch(() => {});
        throw error;
      }
    }
  }

  /** All or none, so that two sends of one batch cannot each hold a part and wait for the other. */
  async #reserve(items: { notice: NoticeData; version: number }[], reservation: Reservation): Promise<boolean> {
    const { store, limits } = this.#parts;
    const value = JSON.stringify({ v: formatVersion, ...reservation });
    const ttlMs = limits.stubMs + limits.requestTimeoutMs;
    const transaction: Transaction = {
      guards: items.map(({ notice, version }) => ({ on: "version", key: keyOf(notice), version })),
      writes: items.map(({ notice, version }) => ({
        op: "put",
        key: keyOf(notice),
        version: version + 1,
        value,
        ttlMs,
      })),
    };
    const [result] = await store.commit(this.#principal.namespace, [transaction]);
    if (result?.applied) for (const item of items) item.version++;
    return result?.applied === true;
  }

  /** Waits until each notice is either in the log or free to append, and gives the latter. */
  async #stillUnsent(notices: NoticeData[]): Promise<{ notice: NoticeData; version: number }[]> {
    const { store } = this.#parts;
    const found = new Set<string>();
    for (;;) {
      // Taken before the search, so that a reservation that counts as over was over when the log was read.
      const now = store.now();
      const { records } = await store.read(this.#principal.namespace, { records: notices.map(keyOf) });
      const items = notices.map((notice, index) => {
        const record = records[index];
        const reservation = record && parseVersioned<Reservation>("a notice's reservation", record.value);
        return { notice, version: record?.version ?? 0, reservation };
      });
      const sought = items.filter(({ notice, reservation }) => reservation && !found.has(notice.id));
      const after = Math.min(...sought.map(({ reservation }) => (reservation as Reservation).after));
      for await (const notice of this.#search(new Set(sought.map(({ notice }) => notice.id)), after)) {
        found.add(notice.id);
        this.#owners.set(notice.id, notice);
      }
      const unsent = items.filter(({ notice }) => !found.has(notice.id));
      if (unsent.every(({ reservation }) => (reservation?.untilMs ?? 0) <= now)) return unsent;
      await pause(lookAgainMs, this.#signal);
      if (this.#signal.aborted) throw new ReachError("CANCELED", "the publisher went away");
    }
  }

  async *#search(ids: Set<string>, after: number): AsyncGenerator<NoticeData> {
    const { bus } = this.#parts;
    const log = logOf(this.#principal.namespace);
    const end = await bus.endOfLog(log);
    for (let position = after; ids.size > 0 && position < end; ) {
      const entries = await bus.readLog(log, position, 16);
      yield* entries.flatMap(decodeEntry).filter(({ id }) => ids.delete(id));
      position = entries.at(-1)?.position ?? end;
    }
  }
}
