import { randomUUID } from "node:crypto";
import {
  defaultLimits,
  frameBytes,
  fromFailure,
  type Principal,
  ReachError,
  splitBatch,
  toPayload,
} from "@agent-reach/protocol";
import { NoticeService } from "@agent-reach/protocol/notice";
import type { Connection } from "../connection/connection.ts";

export interface Published {
  id: string;
  /** True if nothing was published, because the idempotency key was that earlier notice's. */
  duplicate: boolean;
}

interface Outgoing {
  id: string;
  topic: string;
  json: string;
  idempotencyKey: string | undefined;
  bytes: number;
  resolve: (published: Published) => void;
  reject: (error: unknown) => void;
}

const maxUnsentBytes = 64 * 1024 * 1024;
/** Counted for each notice: its id, its topic, its key and its promise. */
const overheadBytes = 512;
/** Well within the two minutes for which the mesh knows a notice's id. */
const resendMs = defaultLimits.requestTimeoutMs;

/** Publishes in batches. Each publisher, the program or one attempt, has one call under way, which keeps its order. */
export class Outbox {
  readonly #connection: Connection;
  readonly #lanes = new Map<string, { waiting: Outgoing[]; emptied: Promise<void> }>();
  #unsentBytes = 0;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Resolves once the mesh has the notice. */
  send(principal: Principal, topic: string, json: string, idempotencyKey: string | undefined): Promise<Published> {
    if (this.#unsentBytes >= maxUnsentBytes) {
      const message = `${maxUnsentBytes} bytes of notices are not yet sent; await some before publishing more`;
      throw new ReachError("QUEUE_FULL", message);
    }
    const key = JSON.stringify(principal.attempt ?? null);
    const lane = this.#lanes.get(key) ?? this.#openLane(key, principal);
    const bytes = Buffer.byteLength(json) + overheadBytes;
    this.#unsentBytes += bytes;
    return new Promise((resolve, reject) =>
      lane.waiting.push({ id: randomUUID(), topic, json, idempotencyKey, bytes, resolve, reject }),
    );
  }

  /** Resolves when every notice given so far is published or has failed. */
  async flushed(): Promise<void> {
    await Promise.all([...this.#lanes.values()].map(({ emptied }) => emptied));
  }

  #openLane(key: string, principal: Principal): { waiting: Outgoing[] } {
    const waiting: Outgoing[] = [];
    const empty = async (): Promise<void> => {
      await new Promise(setImmediate);
      while (waiting.length > 0) {
        const taken = waiting.splice(0);
        await this.#publish(principal, taken);
        for (const { bytes } of taken) this.#unsentBytes -= bytes;
      }
      this.#lanes.delete(key);
    };
    const lane = { waiting, emptied: empty() };
    this.#lanes.set(key, lane);
    return lane;
  }

  async #publish(principal: Principal, all: Outgoing[]): Promise<void> {
    try {
      for (const batch of splitBatch(all, ({ bytes }) => bytes, frameBytes, this.#connection.limits.maxBatchTasks)) {
        const notices = batch.map(({ id, topic, json, idempotencyKey }) => ({
          id,
          topic,
          data: toPayload(json),
          idempotencyKey,
        }));
        const options = { principal, patienceMs: resendMs };
        const { results } = await this.#connection.unary(NoticeService.method.publish, { notices }, options);
        for (const [index, { id, resolve, reject }] of batch.entries()) {
          const { noticeId = id, duplicate = false, error } = results[index] ?? {};
          if (error) reject(fromFailure(error));
          else resolve({ id: noticeId, duplicate });
        }
      }
    } catch (error) {
      // It leaves those of the earlier batches as they were settled.
      for (const { reject } of all) reject(error);
    }
  }
}
