import { messageOf, ReachError } from "@agent-reach/protocol";
import { connect, Events, type Msg, type NatsConnection } from "nats";

/** JetStream's own answer that it will not do something. */
export class Refusal extends ReachError {
  readonly errCode: number;

  constructor(server: string, { err_code, description }: { err_code: number; description: string }) {
    super("UNAVAILABLE", `${server} refused a request (${description})`);
    this.errCode = err_code;
  }
}

export const errCodes = { noConsumer: 10014, noMessage: 10037, nameInUse: 10058, noStream: 10059, overlap: 10065 };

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

export interface LinkOptions {
  url: string;
  timeoutMs: number;
  warn: (message: string) => void;
}

/** A connection that never gives up, on which every call has a deadline and fails with `UNAVAILABLE`. */
export class Link {
  /** Names the server in messages, without its password. */
  readonly name: string;
  onReconnect: () => void = () => {};
  readonly #nats: NatsConnection;
  readonly #options: LinkOptions;
  #connected = true;
  #unconfirmedBytes = 0;
  #runBytes = 0;

  static async open(options: LinkOptions): Promise<Link> {
    const servers = options.url.split(",").map(parseUrl);
    const name = `NATS at ${servers.map(({ host }) => host).join(",")}`;
    const [user, pass] = [servers[0]?.username, servers[0]?.password].map((part) => decodeURIComponent(part ?? ""));
    try {
      const nats = await connect({
        servers: servers.map(({ host }) => host),
        ...(pass ? { user, pass } : user && { token: user }),
        ...(servers[0]?.protocol === "tls:" && { tls: {} }),
        timeout: Math.min(options.timeoutMs, 5_000),
        maxReconnectAttempts: -1,
        reconnectTimeWait: 250,
        ignoreAuthErrorAbort: true,
        pingInterval: Math.ceil(options.timeoutMs / 2),
        noAsyncTraces: true,
      });
      return new Link(name, nats, options);
    } catch (error) {
      throw new ReachError(
        "UNAVAILABLE",
        `cannot connect to ${name} (${messageOf(error)}); start it with JetStream on, or check REACH_NATS_URL`,
      );
    }
  }

  private constructor(name: string, nats: NatsConnection, options: LinkOptions) {
    this.name = name;
    this.#nats = nats;
    this.#options = options;
    void this.#watch();
  }

  get serverVersion(): string {
    return this.#nats.info?.version ?? "unknown";
  }

  get connected(): boolean {
    return this.#connected;
  }

  /** Nothing tells whether it arrived. */
  publish(subject: string, body: string): void {
    this.#nats.publish(subject, this.#outgoing(body));
  }

  /** Asks JetStream, whose every answer is JSON. */
  async request<T>(subject: string, body: string): Promise<T> {
    const sent = this.#nats.request(subject, this.#outgoing(body), { timeout: this.#options.timeoutMs });
    const reply = await sent.catch((error) => {
      throw this.#unavailable(error.code === "503" ? "JetStream is off, or its stream is gone" : messageOf(error));
    });
    const answer = JSON.parse(textOf(reply));
    if (answer.error) throw new Refusal(this.name, answer.error);
    return answer;
  }

  api<T>(operation: string, request?: object): Promise<T> {
    return this.request(`$JS.API.${operation}`, request ? JSON.stringify(request) : "");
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
    for await (const { type } of this.#nats.status()) {
      if (type === Events.Disconnect && this.#connected) {
        this.#connected = false;
        this.#options.warn(`lost ${this.name}; reconnecting`);
      } else if (type === Events.Reconnect) {
        this.#connected = true;
        this.onReconnect();
      }
    }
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
    if (!this.#connected || this.#nats.isClosed()) throw this.#unavailable("not connected");
  }

  #unavailable(why: string): ReachError {
    return new ReachError("UNAVAILABLE", `${this.name} is unavailable (${why})`);
  }
}

function parseUrl(text: string): URL {
  const url = URL.parse(text.includes("://") ? text.trim() : `nats://${text.trim()}`);
  if (url?.host && ["nats:", "tls:"].includes(url.protocol)) return url;
  // The value is not shown, since it may hold a password.
  throw new ReachError("INVALID_ARGUMENT", "REACH_NATS_URL is not of the form nats://[user:password@]host:port");
}

function textOf({ data }: Msg): string {
  return Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString();
}
