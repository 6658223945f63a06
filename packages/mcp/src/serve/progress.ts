import type { ServerContext } from "@modelcontextprotocol/server";

const maxMessageLength = 1000;
/** MCP asks for a bound on the rate, and it also bounds what a client that has stopped reading can cost. */
const burst = 50;
const perSecond = 20;
/** `progress` must rise each time. Among a handler's own numbers, a report with none adds no more than this. */
const nudge = 1e-6;

/** Where a call's notifications stand, which must outlast one round of it. */
export interface Gauge {
  progress?: number | undefined;
  total?: number | undefined;
}

/** Turns what a handler gives `task.progress` into notifications, if the request asked for them. */
export class Progress {
  readonly gauge: Gauge;
  readonly #request: ServerContext["mcpReq"];
  #credit = burst;
  #sentAt = performance.now();

  constructor({ mcpReq }: ServerContext, gauge: Gauge = {}) {
    this.#request = mcpReq;
    this.gauge = gauge;
  }

  get wanted(): boolean {
    return this.#request._meta?.progressToken !== undefined;
  }

  get silentMs(): number {
    return performance.now() - this.#sentAt;
  }

  report(json: string): void {
    const data: unknown = JSON.parse(json);
    const fields = typeof data === "number" ? { progress: data } : typeof data === "string" ? { message: data } : data;
    const { progress, total, message } = (fields ?? {}) as Record<string, unknown>;
    const stated = typeof progress === "number" ? progress : undefined;
    if (typeof total === "number" && stated !== undefined) this.gauge.total = total;
    this.#send(typeof message === "string" ? message : stated === undefined ? json : undefined, stated, 1);
  }

  /** It also keeps a client that resets its timeout on progress from giving up. */
  say(message: string): void {
    this.#send(message, undefined, nudge);
  }

  #send(message: string | undefined, stated: number | undefined, step: number): void {
    const progressToken = this.#request._meta?.progressToken;
    const credit = Math.min(burst, this.#credit + (this.silentMs / 1000) * perSecond);
    if (progressToken === undefined || credit < 1) return;
    [this.#credit, this.#sentAt] = [credit - 1, performance.now()];
    const { progress: last, total } = this.gauge;
    const rises = stated !== undefined && (last === undefined || stated > last);
    const least = stated !== undefined || total !== undefined ? nudge : step;
    const progress = rises ? stated : Math.max((last ?? 0) + least, (last ?? 0) * (1 + Number.EPSILON));
    this.gauge.progress = progress;
    const params = {
      progressToken,
      progress,
      ...(total !== undefined && { total }),
      ...(message !== undefined && { message: message.slice(0, maxMessageLength).replace(/\p{Cs}$/u, "") }),
    };
    // A client that has left is noticed by the call itself.
    this.#request.notify({ method: "notifications/progress", params }).catch(() => {});
  }
}
