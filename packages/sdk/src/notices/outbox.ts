import { randomUUID } from "node:crypto";
import {
  defaultLimits,
  fromFailure,
  type Principal,
  type ReachError,
  type TraceContext,
  toPayload,
} from "@agent-reach/protocol";
import { NoticeService } from "@agent-reach/protocol/notice";
import type { Connection } from "../connection/connection.ts";
import { Lanes } from "../connection/lanes.ts";

export interface PublishOutcome {
  id: string;
  /** True if nothing was published, because the idempotency key was that earlier notice's. */
  duplicate: boolean;
}

interface Outgoing {
  id: string;
  topic: string;
  data: ReturnType<typeof toPayload>;
  idempotencyKey: string | undefined;
  causeId: string | undefined;
  detachedFrom: { taskId: string | undefined; noticeId: string | undefined } | undefined;
  traceContext: TraceContext | undefined;
}

/** Counted for each notice: its id, its topic, its key and its promise. */
const overheadBytes = 512;
/** Well within the two minutes for which the mesh knows a notice's id. */
const resendMs = defaultLimits.requestTimeoutMs;

/** Publishes in batches, and in each publisher's order. */
export class Outbox {
  readonly #connection: Connection;
  readonly #lanes: Lanes<Outgoing, PublishOutcome>;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#lanes = new Lanes({
      what: "notices",
      maxItems: () => connection.limits.maxRpcTasks,
      send: (principal, notices) => this.#publish(principal, notices),
    });
  }

  /** Resolves once the mesh has the notice. */
  send(
    principal: Principal,
    topic: string,
    json: string,
    ties: Pick<Outgoing, "idempotencyKey" | "causeId" | "detachedFrom" | "traceContext">,
  ): Promise<PublishOutcome> {
    const notice = { id: randomUUID(), topic, data: toPayload(json), ...ties };
    const bytes = Buffer.byteLength(json) + (ties.traceContext?.tracestate?.length ?? 0) + overheadBytes;
    return this.#lanes.add(principal, notice, bytes);
  }

  /** Resolves when every notice given so far is published or has failed. */
  flushed(): Promise<void> {
    return this.#lanes.flushed();
  }

  async #publish(principal: Principal, notices: Outgoing[]): Promise<(PublishOutcome | ReachError)[]> {
    const options = { principal, patienceMs: resendMs };
    const { results } = await this.#connection.unary(NoticeService.method.publish, { notices }, options);
    return notices.map(({ id }, index) => {
      const { noticeId = id, duplicate = false, error } = results[index] ?? {};
      return error ? fromFailure(error) : { id: noticeId, duplicate };
    });
  }
}
