import {
  checkId,
  type Limits,
  messageOf,
  type Observation,
  observeVersion,
  onBeat,
  ReachError,
  Vigil,
} from "@agent-reach/protocol";
import type { Bus, Inbox, LogEntry, LogName } from "../bus.ts";
import { checkBody, defaultMaxLogBytes, formatVersion, logKey } from "../format.ts";
import type { DialOptions } from "./dial.ts";
import { InboxStream } from "./inbox-stream.ts";
import { Link } from "./link.ts";
import { LogStream } from "./log-stream.ts";
import { observeCopies } from "./nats-checkup.ts";

export interface NatsBusOptions extends DialOptions {
  /** The servers that keep a copy of each log. By default three of a cluster, or else the one. */
  replicas?: number | undefined;
  /** Begins every stream and subject. */
  mesh: string;
  limits: Limits;
  warn: (message: string) => void;
  maxLogBytes?: number;
}

/** The bus on NATS JetStream. It fails if the server is not there at first, and afterwards reconnects for ever. */
export async function openNatsBus(options: NatsBusOptions): Promise<Bus> {
  const link = await Link.open({ ...options, timeoutMs: options.limits.requestTimeoutMs });
  const bus = new NatsBus(link, options);
  try {
    if ((options.replicas ?? 1) > 1 && !link.clustered) {
      const message = `REACH_NATS_REPLICAS is ${options.replicas}, but ${link.name} is one server and no cluster; unset it`;
      throw new ReachError("INVALID_ARGUMENT", message);
    }
    await bus.start();
  } catch (error) {
    await bus.close();
    throw error;
  }
  return bus;
}

/** The server tells nobody that a stream or a consumer is gone, so each replica looks, this often while it uses the bus. */
const repairEveryMs = 1_000;
const advisedVersion = "2.10.23";

class NatsBus implements Bus {
  readonly #link: Link;
  readonly #warn: (message: string) => void;
  readonly #inboxes: InboxStream;
  readonly #logs: Record<LogName["kind"], LogStream>;
  readonly #vigil: Vigil;
  #timer: NodeJS.Timeout | undefined;
  #state: "sound" | "broken" | "closed" = "sound";
  #repairing = false;

  constructor(link: Link, { mesh, limits, warn, replicas, maxLogBytes = defaultMaxLogBytes }: NatsBusOptions) {
    // With the version in every name, a release never meets a stream or a message of another format.
    const prefix = `${mesh}.v${formatVersion}`;
    const settings = { maxBytes: maxLogBytes, maxAgeMs: limits.eventRetentionMs, replicas };
    this.#link = link;
    this.#warn = warn;
    this.#vigil = new Vigil(limits);
    this.#inboxes = new InboxStream(link, `${prefix}.inbox`, limits.leaseMs);
    this.#logs = {
      progress: new LogStream(link, `${prefix}.progress`, settings),
      notices: new LogStream(link, `${prefix}.notices`, settings),
    };
  }

  async start(): Promise<void> {
    await this.#repairAll();
    for (const logs of Object.values(this.#logs)) await logs.applySettings();
    this.#link.onReconnect = () => void this.#maintain();
    this.#lookLater();
  }

  async openInbox(replica: string, receive: (body: string) => void): Promise<Inbox> {
    checkId("the replica", replica);
    return this.#inboxes.open(replica, receive);
  }

  async send(replica: string, body: string): Promise<void> {
    checkId("the replica", replica);
    checkBody(body);
    this.#vigil.rouse();
    this.#inboxes.send(replica, body);
  }

  async broadcast(body: string): Promise<void> {
    checkBody(body);
    this.#vigil.rouse();
    this.#inboxes.broadcast(body);
  }

  async append(log: LogName, body: string): Promise<number> {
    checkBody(body);
    return this.#use(log).append(logKey(log), body);
  }

  readLog(log: LogName, after: number, limit: number): Promise<LogEntry[]> {
    return this.#use(log).read(logKey(log), after, limit);
  }

  startOfLog(log: LogName): Promise<number> {
    return this.#use(log).start();
  }

  endOfLog(log: LogName): Promise<number> {
    return this.#use(log).end();
  }

  async follow(log: LogName, receive: (body: string) => void): Promise<() => void> {
    const stop = this.#link.subscribe(this.#use(log).liveSubject(logKey(log)), (body) => receive(body));
    try {
      // In a cluster it is the leader's server that must have heard of the subscription.
      await (this.#link.clustered ? this.endOfLog(log) : this.#link.flush());
    } catch (error) {
      stop();
      throw error;
    }
    return stop;
  }

  get name(): string {
    return this.#link.name;
  }

  async examine(): Promise<Observation[]> {
    const copies = Object.entries(this.#logs).map(async ([kind, logs]) =>
      observeCopies(kind, await logs.info(), this.#link.clustered),
    );
    return [
      observeVersion(this.#link.serverVersion, advisedVersion),
      { level: "ok", check: "reachable", message: "JetStream answers" },
      ...(await Promise.all(copies)),
    ];
  }

  ready(): boolean {
    return this.#link.connected && this.#state === "sound";
  }

  async close(): Promise<void> {
    this.#state = "closed";
    clearTimeout(this.#timer);
    await this.#link.close();
  }

  #use({ kind }: LogName): LogStream {
    this.#vigil.rouse();
    return this.#logs[kind];
  }

  #lookLater(): void {
    this.#timer = setTimeout(() => {
      this.#lookLater();
      if (this.#state === "broken" || this.#vigil.look()) void this.#maintain();
    }, onBeat(repairEveryMs)).unref();
  }

  async #repairAll(): Promise<void> {
    await Promise.all([this.#inboxes, ...Object.values(this.#logs)].map((stream) => stream.repair()));
  }

  async #maintain(): Promise<void> {
    if (this.#repairing) return;
    this.#repairing = true;
    try {
      await this.#repairAll();
      if (this.#state === "broken") this.#state = "sound";
    } catch (error) {
      if (this.#state !== "sound") return;
      this.#state = "broken";
      if (this.#link.connected) this.#warn(`checking the streams failed, and will be retried: ${messageOf(error)}`);
    } finally {
      this.#repairing = false;
    }
  }
}
