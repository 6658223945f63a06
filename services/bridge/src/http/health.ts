import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { maxTimerMs, messageOf } from "@agent-reach/protocol";
import type { Dispatcher } from "undici";
import type { HttpSettings } from "./contract.ts";
import { type Deadline, within } from "./deadline.ts";
import { codeOf, exchange } from "./exchange.ts";

export interface Check {
  namespace: string;
  origin: string;
  /** Without one, a check only opens a connection: no request is known to be harmless. */
  path: string | undefined;
  intervalMs: number;
  timeoutMs: number;
  failures: number;
}

/** A check carries no credentials, since actions with different ones share it, so these too show that it is alive. */
const refusalsOfTheLiving = [401, 403, 429];

/** Checks one endpoint from now until it is closed. */
export class Health {
  /** Of the latest check that passed. */
  latencyMs = 0;
  /** Checks that have failed in a row. */
  failures = 0;
  /** When a check last passed, by `performance.now()`. */
  passedAt = 0;
  lastFault = "";
  readonly check: Check;
  readonly #connections: Dispatcher;
  readonly #log: HttpSettings["log"];
  readonly #closed = new AbortController();

  constructor(check: Check, connections: Dispatcher, log: HttpSettings["log"]) {
    this.check = check;
    this.#connections = connections;
    this.#log = log;
    void this.#watch();
  }

  get isOut(): boolean {
    return this.failures >= this.check.failures;
  }

  close(): void {
    this.#closed.abort();
  }

  async #watch(): Promise<void> {
    const { signal } = this.#closed;
    while (!signal.aborted) {
      const startedAt = performance.now();
      const fault = await within(this.check.timeoutMs, signal, (deadline) => this.#probe(deadline)).catch(messageOf);
      if (!signal.aborted) this.#note(fault, startedAt);
      const leftMs = Math.max(0, startedAt + this.check.intervalMs - performance.now());
      await sleep(Math.min(leftMs, maxTimerMs), undefined, { signal, ref: false }).catch(() => {});
    }
  }

  #note(fault: string | undefined, startedAt: number): void {
    const { namespace, origin } = this.check;
    const wasOut = this.isOut;
    if (fault === undefined) {
      this.failures = 0;
      this.passedAt = startedAt;
      this.latencyMs = performance.now() - startedAt;
      if (wasOut) this.#log?.info({ namespace, endpoint: origin }, "an endpoint is back");
    } else {
      this.failures++;
      this.lastFault = fault;
      if (this.isOut && !wasOut) this.#log?.warn({ namespace, endpoint: origin, fault }, "an endpoint is taken out");
    }
  }

  /** Gives what is wrong, if anything is. */
  async #probe(deadline: Deadline): Promise<string | undefined> {
    const { origin, path } = this.check;
    if (path === undefined) return this.#connect(deadline);
    const request = { method: "GET", path, headers: { "user-agent": "agent-reach" } };
    const answer = await exchange(this.#connections, origin, request, deadline);
    await answer.discard();
    const { status } = answer;
    return status < 400 || refusalsOfTheLiving.includes(status) ? undefined : `${origin}${path} answered ${status}`;
  }

  async #connect({ signal }: Deadline): Promise<string | undefined> {
    const { origin, hostname, port, protocol } = new URL(this.check.origin);
    const socket = connect(Number(port || (protocol === "https:" ? 443 : 80)), hostname.replace(/^\[|\]$/g, ""));
    try {
      await once(socket, "connect", { signal });
      return undefined;
    } catch (error) {
      return `${origin} cannot be reached (${signal.aborted ? "no connection in time" : codeOf(error)})`;
    } finally {
      socket.destroy();
    }
  }
}
