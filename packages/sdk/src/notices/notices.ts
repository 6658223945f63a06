import { ReachError } from "@agent-reach/protocol";
import { type Connection, closedError } from "../connection/connection.ts";
import { type ActOptions, currentTask } from "../connection/current-task.ts";
import { spanFor } from "../telemetry/current-span.ts";
import { type SpanOption, traceContext } from "../telemetry/option.ts";
import { type ReadJson, writeJson } from "../values/json.ts";
import { callback, checkOptions, flag, integer, name, type Rules } from "../values/options.ts";
import { currentNotice } from "./current-notice.ts";
import { Outbox, type PublishOutcome } from "./outbox.ts";
import {
  LiveSubscription,
  maxConcurrency,
  type Notice,
  type SubscribeOptions,
  type Subscription,
} from "./subscription.ts";

export type { Notice, PublishOutcome, SubscribeOptions, Subscription };

export interface PublishOptions extends ActOptions, SpanOption {
  /** For 24 h, the same key on the same topic publishes nothing, and gives the earlier notice's id. */
  idempotencyKey?: string | undefined;
}

/** What `serve({ onBroadcast })` subscribes to. */
export const broadcastTopic = "reach.broadcast";

const publishRules: Rules<PublishOptions> = { detached: flag, idempotencyKey: name, traceContext };
const subscribeRules: Rules<SubscribeOptions> = {
  group: name,
  concurrency: integer(1, maxConcurrency),
  onError: callback,
};

/** The notices of one connection. */
export class Notices {
  readonly #connection: Connection;
  readonly #read: ReadJson;
  readonly #outbox: Outbox;
  readonly #subscriptions = new Set<LiveSubscription>();
  #closed = false;

  constructor(connection: Connection, read: ReadJson = JSON.parse) {
    this.#connection = connection;
    this.#read = read;
    this.#outbox = new Outbox(connection);
  }

  /** Resolves once the mesh has the notice. Notices keep the order of the calls, awaited or not. */
  async publish(topic: string, data?: unknown, options: PublishOptions = {}): Promise<PublishOutcome> {
    name("the topic", topic);
    checkOptions("publish", options, publishRules);
    const json = writeJson(
      "the notice's data",
      data,
      this.#connection.limits.maxInlinePayloadBytes,
      "INVALID_ARGUMENT",
    );
    const principal = this.#connection.author(options);
    const { namespace } = this.#connection;
    const causeId = currentNotice(namespace, options)?.id;
    const taskId = currentTask(namespace)?.taskId;
    const notice = taskId ? undefined : currentNotice(namespace, undefined);
    const noticeId = notice?.inChain ? notice.id : undefined;
    const left = options.detached ? { taskId, noticeId } : undefined;
    const detachedFrom = taskId || noticeId ? left : this.#connection.origin;
    const span = notice && options.detached ? undefined : spanFor(options.traceContext);
    const ties = { idempotencyKey: options.idempotencyKey, causeId, detachedFrom, traceContext: span };
    return this.#outbox.send(principal, topic, json, ties);
  }

  broadcast(data?: unknown, options?: PublishOptions): Promise<PublishOutcome> {
    return this.publish(broadcastTopic, data, options);
  }

  /** Every matching notice that is published after this resolves reaches `handler`, or another member of its group. */
  async subscribe<Data = unknown>(
    pattern: string,
    handler: (notice: Notice<Data>) => unknown,
    options: SubscribeOptions = {},
  ): Promise<Subscription> {
    const subscription = await this.open(pattern, handler as (notice: Notice) => unknown, options);
    return { close: () => subscription.close() };
  }

  /** As `subscribe`, with more than users are given. */
  async open(
    pattern: string,
    handler: (notice: Notice) => unknown,
    options: SubscribeOptions,
  ): Promise<LiveSubscription> {
    name("the pattern", pattern);
    callback("the handler of subscribe", handler);
    checkOptions("subscribe", options, subscribeRules);
    if (options.group === undefined && (options.concurrency ?? 1) > 1) {
      throw new ReachError(
        "INVALID_ARGUMENT",
        'option "concurrency" of subscribe needs a "group": outside one, notices are handled in order',
      );
    }
    if (this.#closed) throw closedError();
    const onClosed = (closed: LiveSubscription): void => void this.#subscriptions.delete(closed);
    const parts = { connection: this.#connection, read: this.#read, onClosed };
    const subscription = new LiveSubscription(parts, pattern, handler, { ...options });
    this.#subscriptions.add(subscription);
    try {
      await subscription.open();
    } catch (error) {
      onClosed(subscription);
      throw error;
    }
    return subscription;
  }

  /** Whether this is called from one of its handlers that is still at work. */
  get isHandling(): boolean {
    return [...this.#subscriptions].some((subscription) => subscription.isHandling);
  }

  /** Closes the subscriptions, then sends what is unsent. Await it before closing the connection. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#subscriptions].map((subscription) => subscription.close()));
    await this.#outbox.flushed();
  }
}
