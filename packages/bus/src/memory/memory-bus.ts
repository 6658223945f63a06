import { join } from "node:path";
import { checkId, type Limits, type Observation, ReachError } from "@agent-reach/protocol";
import type { Bus, Inbox, LogEntry, LogName } from "../bus.ts";
import { checkBody, defaultMaxLogBytes, logKey } from "../format.ts";
import { MemoryLogs } from "./memory-logs.ts";
import { Segments } from "./segments.ts";

export interface MemoryBusOptions {
  /** A folder of its own, where logs outlive the process. */
  dir?: string | undefined;
  limits: Limits;
  maxLogBytes?: number;
}

/** The bus in this process. Several routers may share one. */
export async function openMemoryBus(options: MemoryBusOptions): Promise<Bus> {
  return new MemoryBus(options);
}

interface Listener {
  receive: (body: string) => void;
}

const everyone = "everyone";
const trimEveryMs = 10_000;

class MemoryBus implements Bus {
  readonly name = "the embedded bus";
  readonly #logs: Record<LogName["kind"], MemoryLogs>;
  readonly #listeners = new Map<string, Set<Listener>>();
  readonly #trimming: NodeJS.Timeout;
  #closed = false;

  constructor({ dir, limits, maxLogBytes = defaultMaxLogBytes }: MemoryBusOptions) {
    const open = (kind: LogName["kind"]): MemoryLogs =>
      new MemoryLogs(maxLogBytes, limits.eventRetentionMs, dir ? new Segments(join(dir, kind)) : undefined);
    this.#logs = { progress: open("progress"), notices: open("notices") };
    this.#trimming = setInterval(() => {
      for (const logs of Object.values(this.#logs)) logs.trim();
    }, trimEveryMs).unref();
  }

  async openInbox(replica: string, receive: (body: string) => void): Promise<Inbox> {
    checkId("the replica", replica);
    const stops = [this.#listen(`inbox.${replica}`, receive), this.#listen(everyone, receive)];
    return {
      async close() {
        for (const stop of stops) stop();
      },
    };
  }

  async send(replica: string, body: string): Promise<void> {
    checkId("the replica", replica);
    this.#checkSending(body);
    this.#deliver(`inbox.${replica}`, body);
  }

  async broadcast(body: string): Promise<void> {
    this.#checkSending(body);
    this.#deliver(everyone, body);
  }

  async append(log: LogName, body: string): Promise<number> {
    this.#checkSending(body);
    const key = logKey(log);
    const position = this.#logs[log.kind].append(key, body);
    this.#deliver(`${log.kind}.${key}`, body);
    return position;
  }

  async readLog(log: LogName, after: number, limit: number): Promise<LogEntry[]> {
    this.#checkOpen();
    return this.#logs[log.kind].read(logKey(log), after, limit);
  }

  async startOfLog(log: LogName): Promise<number> {
    this.#checkOpen();
    return this.#logs[log.kind].start;
  }

  async endOfLog(log: LogName): Promise<number> {
    this.#checkOpen();
    return this.#logs[log.kind].end;
  }

  async follow(log: LogName, receive: (body: string) => void): Promise<() => void> {
    return this.#listen(`${log.kind}.${logKey(log)}`, receive);
  }

  async examine(): Promise<Observation[]> {
    this.#checkSending("");
    return [{ level: "ok", check: "reachable", message: "it runs in the router's process" }];
  }

  ready(): boolean {
    return !this.#closed;
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#trimming);
    for (const listeners of this.#listeners.values()) listeners.clear();
    for (const logs of Object.values(this.#logs)) logs.close();
  }

  #listen(address: string, receive: Listener["receive"]): () => void {
    this.#checkOpen();
    const listener = { receive };
    const listeners = this.#listeners.get(address) ?? new Set();
    this.#listeners.set(address, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(address);
    };
  }

  /** In a later turn, as over a network, so that no receiver runs inside its sender. */
  #deliver(address: string, body: string): void {
    const listeners = this.#listeners.get(address);
    if (!listeners) return;
    for (const listener of listeners) setImmediate(() => listeners.has(listener) && listener.receive(body));
  }

  #checkSending(body: string): void {
    this.#checkOpen();
    checkBody(body);
  }

  #checkOpen(): void {
    if (this.#closed) throw new ReachError("UNAVAILABLE", "the bus is closed");
  }
}
