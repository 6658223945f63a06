import { messageOf, ReachError } from "@agent-reach/protocol";
import { Events, type Msg, type NatsConnection } from "nats";
import { type DialOptions, dial } from "./dial.ts";

/** JetStream's own answer that it will not do something. */
export class Refusal extends ReachError {
  readonly errCode: number;

  constructor(server: string, { err_code, description }: { err_code: number; description: string }) {
    super("UNAVAILABLE", `${server} refused a request (${description})`);
    this.errCode = err_code;
  }
}

/** No server has the message, so to send it again cannot double it. */
export class NotTaken extends ReachError {}

export const errCodes = {
  noPeers: 10005,
  noLeader: 10008,
  noConsumer: 10014,
  noMessage: 10037,
  nameInUse: 10058,
  noStream: 10059,
  overlap: 10065,
};

/** Gives undefined in place of the refusals that the caller expects. */
export async function unless<T>(expected: number[], request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof Refusal && expected.includes(error.errCode)) return undefined;
    throw error;
  }
}

/** The client buffers without bound, so the server is asked to confirm each such run of bytes... */
const confirmEveryBytes = 1024 * 1024;
/** ...and past this many unconfirmed, nothing more is sent. */
const maxUnconfirmedBytes = 64 * 1024 * 1024;
const goodbyeMs = 1_000;
const askAgainMs = 1_000;
/** How long the client may take to move to another server of its cluster, before that counts as an outage. */
const movingMs = 2_000;

export interface LinkOptions extends DialOptions {
  timeoutMs: number;
  warn: (message: string) => void;
}

/** A connection that never gives up, on which every call has a deadline and fails with `UNAVAILABLE`. */
export class Link {
  /** Names the server in messages, without its password. */
  readonly name: string;
  /** Whether the server is one of a cluster, where streams have leaders and these change. */
  readonly clustered: boolean;
  onReconnect: () => void = () => {};
  readonly #nats: NatsConnection;
  readonly #options: LinkOptions;
  #connected = true;
  #lostAt = 0;
  #unconfirmedBytes = 0;
  #runBytes = 0;

  static async open(options: LinkOptions): Promise<Link> {
    const { name, nats } = await dial(options, options.timeoutMs);
    return new Link(name, nats, options);
  }

  private constructor(name: string, nats: NatsConnection, options: LinkOptions) {
    this.name = name;
    this.clustered = Boolean(nats.info?.cluster);
    this.#nats = nats;
    this.#options = options;
    void this.#watch();
  }

  get serverVersion(): string {
    return this.#nats.info?.version ?? "unknown";
  }

  get timeoutMs(): number {
    return this.#options.timeoutMs;
  }

  get connected(): boolean {
    return this.#connected;
  }

  /** Nothing tells whether it arrived. */
  publish(subject: string, body: string): void {
    this.#nats.publish(subject, this.#outgoing(body));
  }

  /** Asks JetStream, whose every answer is JSON. */
  async request<T>(subject: string, body: string, timeout: number = this.timeoutMs): Promise<T> {
    const reply = await this.#nats.request(subject, this.#outgoing(body), { timeout }).catch((error) => {
      if (error.code !== "503") throw this.#unavailable(messageOf(error));
      const why = this.clustered ? "its stream has no leader, or is gone" : "its stream is gone";
      throw this.#unavailable(`JetStream is off, or ${why}`, NotTaken);
    });
    const answer = JSON.parse(textOf(reply));
    if (answer.error) throw new Refusal(this.name, answer.error);
    return answer;
  }

  /**
   * A request that is safe to repeat. During an election a cluster refuses it or, more often, never answers, so it is
   * sent again until its deadline. The earlier ones stay open, since they may only be slow.
   */
  insist<T>(subject: string, body: string, timeoutMs: number = this.timeoutMs): Promise<T> {
    if (!this.clustered) return this.request(subject, body, timeoutMs);
    const deadline = performance.now() + timeoutMs;
    const timers: NodeJS.Timeout[] = [];
    return new Promise<T>((resolve, reject) => {
      const ask = (): void => {
        const open = Math.ceil(deadline - performance.now()) + askAgainMs;
        this.request<T>(subject, body, open).then(resolve, (error) => this.#mayPass(error) || reject(error));
      };
      const noLeader = "no leader answers; most of its servers must be up, with JetStream on";
      timers.push(
        setInterval(ask, askAgainMs),
        setTimeout(() => reject(this.#unavailable(noLeader)), timeoutMs),
      );
      ask();
    }).finally(() => timers.forEach(clearTimeout));
  }

  api<T>(operation: string, request?: object): Promise<T> {
    return this.insist(`$JS.API.${operation}`, request ? JSON.stringify(request) : "");
  }

  /** Lasts through reconnects. `replyTo` is where JetStream puts a delivery's metadata. */
  subscribe(subject: string, receive: (body: string, replyTo: string | undefined) => void): () => void {
    this.#checkConnected();
    const subscription = this.#nats.subscribe(subject, {
      callback: (error, message) => {
        // A throw from here would end the client's reading for good.
        try {
          if (error) throw error;
          receive(textOf(message), message.reply);
        } catch (failure) {
          this.#options.warn(`a message from ${this.name} was dropped: ${messageOf(failure)}`);
        }
      },
    });
    return () => subscription.unsubscribe();
  }

  /** Resolves once the server has read all that was sent. */
  flush(timeoutMs: number = this.#options.timeoutMs): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#checkConnected();
      const deadline = setTimeout(() => reject(this.#unavailable("no answer")), timeoutMs);
      this.#nats
        .flush()
        .then(resolve, (error) => reject(this.#unavailable(messageOf(error))))
        .finally(() => clearTimeout(deadline));
      deadline.unref();
    });
  }

  async close(): Promise<void> {
    await this.flush(goodbyeMs).catch(() => {});
    this.#connected = false;
    await this.#nats.close();
  }

  async #watch(): Promise<void> {
    let complaint: string | undefined;
    for await (const { type, data, permissionContext: denied } of this.#nats.status()) {
      if (type === Events.Disconnect && this.#connected) {
        this.#connected = false;
        this.#lostAt = performance.now();
        this.#options.warn(`lost ${this.name}; reconnecting`);
      } else if (type === Events.Reconnect) {
        this.#connected = true;
        complaint = undefined;
        this.onReconnect();
      } else if (type === Events.Error && data !== complaint) {
        // Nothing else tells of credentials that are no longer good, or of a message that its user may not send.
        complaint = String(data);
        const what = denied ? ` (${denied.operation} to ${denied.subject})` : "";
        this.#options.warn(`${this.name} reports ${complaint}${what}`);
      }
    }
  }

  #mayPass(error: unknown): boolean {
    if (error instanceof Refusal) return error.errCode === errCodes.noLeader;
    if (!(error instanceof NotTaken) || this.#nats.isClosed()) return false;
    return this.#connected || performance.now() - this.#lostAt < movingMs;
  }

  #outgoing(body: string): Buffer {
    this.#checkConnected();
    if (this.#unconfirmedBytes > maxUnconfirmedBytes) throw this.#unavailable("it is not keeping up");
    if (this.#runBytes >= confirmEveryBytes) {
      const run = this.#runBytes;
      const confirmed = (): void => {
        this.#unconfirmedBytes -= run;
      };
      this.#runBytes = 0;
      // A reconnect rejects it, and empties the buffer too.
      this.#nats.flush().then(confirmed, confirmed);
    }
    const bytes = Buffer.from(body);
    this.#runBytes += bytes.length;
    this.#unconfirmedBytes += bytes.length;
    return bytes;
  }

  /** The client would take a message while it is away, and then drop it without a word. */
  #checkConnected(): void {
    if (!this.#connected || this.#nats.isClosed()) throw this.#unavailable("not connected", NotTaken);
  }

  #unavailable(why: string, Kind: typeof ReachError = ReachError): ReachError {
    return new Kind("UNAVAILABLE", `${this.name} is unavailable (${why})`);
  }
}

function textOf({ data }: Msg): string {
  return Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString();
}
