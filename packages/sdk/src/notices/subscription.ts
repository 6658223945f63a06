import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import {
  jsonOf,
  messageOf,
  oncePerTurn,
  pause,
  quote,
  ReachError,
  type TraceContext,
  traceContextOf,
} from "@agent-reach/protocol";
import {
  type Delivery,
  NoticeService,
  type SubscribeResponse,
  type Notice as WireNotice,
} from "@agent-reach/protocol/notice";
import type { Connection } from "../connection/connection.ts";
import { outsideTask } from "../connection/current-task.ts";
import { Link } from "../connection/link.ts";
import { inSpan, passingOn } from "../telemetry/current-span.ts";
import type { ReadJson } from "../values/json.ts";
import { dateOf } from "../values/time.ts";
import { runOnNotice } from "./current-notice.ts";

export interface Notice<Data = unknown> {
  /** The same on every delivery of this notice. */
  id: string;
  topic: string;
  data: Data;
  /** The agent whose handler published it, or else the publisher's `identity`. */
  publisher: string;
  publishedAt: Date;
  /** Set if a task's handler published it. */
  taskId?: string | undefined;
  /** Set if it is in a chain: a handler of a task or of another notice published it, or the mesh did. */
  traceId?: string | undefined;
  /** The span in which it was published, as W3C's headers. With an OpenTelemetry tracer it is active already. */
  traceContext?: TraceContext | undefined;
}

export interface SubscribeOptions {
  /**
   * Subscribers with the same group and pattern share the notices: each goes to one of them, and is delivered
   * again if that one dies or its handler throws.
   */
  group?: string | undefined;
  /** How many notices a member of a group handles at once: 1 by default, and at most 64. */
  concurrency?: number | undefined;
  /**
   * Gets what the handler throws, with the notice; and, with none, a `ReachError` when notices may have been missed
   * (`NOT_FOUND`) or the mesh has ended the subscription. By default each is a process warning.
   */
  onError?: ((error: unknown, notice?: Notice) => void) | undefined;
}

export interface Subscription {
  /** Starts no more handlers, and waits up to 30 s for those that are running. A handler may await it too. */
  close(): Promise<void>;
}

export const maxConcurrency = 64;
const openingMs = 2_000;
const drainMs = 30_000;
const goodbyeMs = 2_000;

/** The subscription whose handler led here. It is unset once that has ended, for the timers and promises that it left. */
const handling = new AsyncLocalStorage<{ of: Subscription | undefined }>();

export interface SubscriptionParts {
  connection: Connection;
  read: ReadJson;
  onClosed(subscription: LiveSubscription): void;
}

/** One subscription, on a stream of its own so that a slow handler holds back no other. */
export class LiveSubscription implements Subscription {
  readonly #parts: SubscriptionParts;
  readonly #pattern: string;
  readonly #handler: (notice: Notice) => unknown;
  readonly #options: SubscribeOptions;
  readonly #link: Link<typeof NoticeService.method.subscribe>;
  readonly #memberId = randomUUID();
  /** Received and not started. The router's window bounds it. */
  #waiting: Delivery[] = [];
  /** By receipt. */
  readonly #running = new Map<string, Promise<void>>();
  /** A member's latest answers, in case a router died with them and the next sends those deliveries again. */
  readonly #answered = new Map<string, boolean>();
  #answers: { done: string[]; failed: string[] } = { done: [], failed: [] };
  /** Outside a group: every notice before it has been started, and none after it. */
  #cursor = "";
  #closing: Promise<void> | undefined;

  constructor(
    parts: SubscriptionParts,
    pattern: string,
    handler: (notice: Notice) => unknown,
    options: SubscribeOptions,
  ) {
    this.#parts = parts;
    this.#pattern = pattern;
    this.#handler = handler;
    this.#options = options;
    const { group: name, concurrency } = options;
    this.#link = new Link(parts.connection, NoticeService.method.subscribe, {
      greeting: () => {
        // The new stream sends them again.
        this.#waiting = [];
        const place = name ? { group: { name, concurrency, memberId: this.#memberId } } : { after: this.#cursor };
        return { subscription: { pattern, ...place }, leaving: this.#closing !== undefined };
      },
      welcomed: () => {},
      receive: (frame) => this.#receive(frame),
      refused: (error) => {
        this.#report(error);
        void this.close();
      },
    });
  }

  open(): Promise<void> {
    return this.#link.open(openingMs);
  }

  get isHandling(): boolean {
    return handling.getStore()?.of === this;
  }

  close(): Promise<void> {
    this.#closing ??= outsideTask(() => this.#drain());
    // A handler that waited for the drain would wait for itself.
    return this.isHandling ? Promise.resolve() : this.#closing;
  }

  async #drain(): Promise<void> {
    this.#link.send({ leaving: true });
    const drained = new AbortController();
    // A handler that closes before its first `await` is not yet listed as running.
    await null;
    await Promise.race([Promise.all(this.#running.values()), pause(drainMs, drained.signal)]);
    drained.abort();
    this.#sendAnswers();
    await this.#link.end(goodbyeMs);
    this.#parts.onClosed(this);
  }

  #receive({ deliveries, cursor, gap }: SubscribeResponse): void {
    if (gap) {
      const message = "it fell behind what the mesh retains, and may have missed notices; handle them faster";
      this.#report(new ReachError("NOT_FOUND", `the subscription to ${quote(this.#pattern)} has a gap: ${message}`));
    }
    for (const delivery of deliveries) {
      const succeeded = this.#answered.get(delivery.receipt);
      if (succeeded !== undefined) this.#answer(delivery.receipt, succeeded);
      else if (!this.#running.has(delivery.receipt)) this.#waiting.push(delivery);
    }
    if (cursor !== "" && this.#waiting.length === 0) this.#cursor = cursor;
    this.#startSoon();
  }

  /** In a later turn, so that `subscribe` has resolved before its handler first runs. */
  readonly #startSoon = oncePerTurn(() => this.#start());

  #start(): void {
    while (!this.#closing && this.#running.size < (this.#options.concurrency ?? 1)) {
      const delivery = this.#waiting.shift();
      if (!delivery) return;
      const { receipt } = delivery;
      this.#cursor = receipt;
      const running = this.#handle(delivery).then((succeeded) => {
        this.#running.delete(receipt);
        this.#answer(receipt, succeeded);
        this.#start();
      });
      this.#running.set(receipt, running);
    }
  }

  async #handle(delivery: Delivery): Promise<boolean> {
    const { id, topic, data, publisher, publishedAtMs, taskId, traceId } = delivery.notice as WireNotice;
    const traceContext = traceContextOf(delivery.notice?.traceContext);
    const notice: Notice = {
      id,
      topic,
      data: this.#parts.read(jsonOf(data)),
      publisher,
      publishedAt: dateOf(publishedAtMs),
      taskId: taskId || undefined,
      traceId: traceId || undefined,
      traceContext,
    };
    const run: { of: Subscription | undefined } = { of: this };
    try {
      const current = { namespace: this.#parts.connection.namespace, id, inChain: traceId !== "" };
      const handle = (): unknown => handling.run(run, () => runOnNotice(current, () => this.#handler(notice)));
      await inSpan(traceContext, () => passingOn(traceContext, handle));
      return true;
    } catch (error) {
      this.#report(error, notice);
      return false;
    } finally {
      run.of = undefined;
    }
  }

  #answer(receipt: string, succeeded: boolean): void {
    if (this.#options.group) {
      this.#answered.set(receipt, succeeded);
      // The mesh can lack only answers that still fill a slot, and those are the latest.
      if (this.#answered.size > 2 * maxConcurrency) this.#answered.delete(this.#answered.keys().next().value as string);
    }
    this.#answers[succeeded ? "done" : "failed"].push(receipt);
    this.#sendAnswersSoon();
  }

  readonly #sendAnswersSoon = oncePerTurn(() => this.#sendAnswers());

  #sendAnswers(): void {
    if (this.#answers.done.length + this.#answers.failed.length > 0) this.#link.send(this.#answers);
    this.#answers = { done: [], failed: [] };
  }

  #report(error: unknown, notice?: Notice): void {
    const warn = (cause: unknown): void => {
      const context = notice ? `handling notice ${notice.id} on ${quote(notice.topic)} failed: ` : "";
      process.emitWarning(`${context}${messageOf(cause)}`, "ReachWarning");
    };
    const { onError = warn } = this.#options;
    // Whether it throws or rejects, the subscription goes on.
    new Promise((resolve) => resolve(onError(error, notice))).catch(warn);
  }
}
