import { randomUUID } from "node:crypto";
import { type ConsumerInfo, nanos } from "nats";
import type { Inbox } from "../bus.ts";
import { errCodes, type Link, unless } from "./link.ts";

/** Later than this, a replica has found the news in the store. */
const maxAgeMs = 60_000;
const maxBytes = 64 * 1024 * 1024;

interface Consumer {
  name: string;
  replica: string;
  /** The server's time when it was first made. */
  createdAt?: string;
  /** The reply subject of its last delivery, which is opened only if the consumer must be made again. */
  lastDelivery?: string | undefined;
}

/**
 * The replicas' inboxes: one stream in the server's memory, and a push consumer for each replica.
 * Nothing is acknowledged in either direction, since whoever waits for a message also looks in the store.
 *
 * In a cluster a replica subscribes to its subject directly. With one copy the stream would go with its server, and
 * with three it would put each message through a vote, and be silent for the length of each election.
 */
export class InboxStream {
  readonly #link: Link;
  readonly #prefix: string;
  readonly #name: string;
  readonly #inactiveMs: number;
  readonly #consumers = new Set<Consumer>();

  /** The server deletes a consumer whose replica has been away for `inactiveMs`. */
  constructor(link: Link, prefix: string, inactiveMs: number) {
    this.#link = link;
    this.#prefix = prefix;
    this.#name = prefix.replaceAll(".", "-");
    this.#inactiveMs = inactiveMs;
  }

  send(replica: string, body: string): void {
    this.#link.publish(`${this.#prefix}.to.${replica}`, body);
  }

  /** It goes past the stream, because a consumer on a 2.9 server can filter on one subject only. */
  broadcast(body: string): void {
    this.#link.publish(`${this.#prefix}.everyone`, body);
  }

  async open(replica: string, receive: (body: string) => void): Promise<Inbox> {
    if (this.#link.clustered) return this.#openDirect(replica, receive);
    const consumer: Consumer = { name: `${replica}-${randomUUID()}`, replica };
    const stops = [
      this.#link.subscribe(`${this.#prefix}.everyone`, (body) => receive(body)),
      this.#link.subscribe(this.#deliverSubject(consumer), (body, replyTo) => {
        consumer.lastDelivery = replyTo;
        receive(body);
      }),
    ];
    const close = async (): Promise<void> => {
      this.#consumers.delete(consumer);
      for (const stop of stops) stop();
      // If this fails, the consumer expires.
      await this.#link.api(`CONSUMER.DELETE.${this.#name}.${consumer.name}`).catch(() => {});
    };
    try {
      await this.#ensureStream();
      await this.#create(consumer);
    } catch (error) {
      await close();
      throw error;
    }
    this.#consumers.add(consumer);
    return { close };
  }

  /** Makes again whatever is gone. */
  async repair(): Promise<void> {
    if (this.#link.clustered) return;
    await this.#ensureStream();
    for (const consumer of this.#consumers) {
      const info = await unless([errCodes.noConsumer], this.#link.api(`CONSUMER.INFO.${this.#name}.${consumer.name}`));
      if (!info && this.#consumers.has(consumer)) await this.#create(consumer);
    }
  }

  async #openDirect(replica: string, receive: (body: string) => void): Promise<Inbox> {
    const stops = ["everyone", `to.${replica}`].map((end) =>
      this.#link.subscribe(`${this.#prefix}.${end}`, (body) => receive(body)),
    );
    const close = async (): Promise<void> => {
      for (const stop of stops) stop();
    };
    // The other servers hear of a subscription a moment later, and a request to the cluster's leader takes longer.
    await this.#link.api("INFO").catch(async (error) => {
      await close();
      throw error;
    });
    return { close };
  }

  async #ensureStream(): Promise<void> {
    if (await unless([errCodes.noStream], this.#link.api(`STREAM.INFO.${this.#name}`))) return;
    const request = this.#link.api(`STREAM.CREATE.${this.#name}`, {
      name: this.#name,
      subjects: [`${this.#prefix}.to.*`],
      storage: "memory",
      discard: "old",
      max_bytes: maxBytes,
      max_age: nanos(maxAgeMs),
    });
    await unless([errCodes.nameInUse, errCodes.overlap], request);
  }

  async #create(consumer: Consumer): Promise<void> {
    // A time, unlike a sequence number, means the same in a stream that was made again.
    const startAt = consumer.lastDelivery ? justAfter(consumer.lastDelivery) : consumer.createdAt;
    const { created } = await this.#link.api<ConsumerInfo>(`CONSUMER.DURABLE.CREATE.${this.#name}.${consumer.name}`, {
      stream_name: this.#name,
      config: {
        durable_name: consumer.name,
        filter_subject: `${this.#prefix}.to.${consumer.replica}`,
        deliver_subject: this.#deliverSubject(consumer),
        ack_policy: "none",
        inactive_threshold: nanos(this.#inactiveMs),
        mem_storage: true,
        ...(startAt ? { deliver_policy: "by_start_time", opt_start_time: startAt } : { deliver_policy: "new" }),
      },
    });
    consumer.createdAt ??= created;
  }

  #deliverSubject({ name }: Consumer): string {
    return `${this.#prefix}.deliver.${name}`;
  }
}

/** One nanosecond after a delivery was stored, as RFC 3339. The time is a token of its reply subject. */
function justAfter(replyTo: string): string {
  const tokens = replyTo.split(".");
  // The longer form has a domain and an account before the stream's name.
  const ns = BigInt(tokens[tokens.length === 9 ? 7 : 9] ?? 0) + 1n;
  const fraction = String(ns % 1_000_000_000n).padStart(9, "0");
  return `${new Date(Number(ns / 1_000_000n)).toISOString().slice(0, 19)}.${fraction}Z`;
}
