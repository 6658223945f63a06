import type { Credentials } from "./credentials.ts";
import { HttpFailure } from "./failure.ts";
import type { Health } from "./health.ts";

/** The weight of the latest call in an endpoint's latency. */
const recency = 0.3;

/** One base URL of one action, and how that action's calls have fared there. */
export class Endpoint {
  readonly origin: string;
  /** With no "/" at its end. */
  readonly basePath: string;
  readonly health: Health;
  readonly credentials: Credentials;
  #running = 0;
  #latency: { ms: number; at: number } | undefined;
  #failedAt = 0;

  constructor(base: URL, health: Health, credentials: Credentials) {
    this.origin = base.origin;
    this.basePath = base.pathname.replace(/\/+$/, "");
    this.health = health;
    this.credentials = credentials;
  }

  pathTo(path: string): string {
    const full = /^([/?]|$)/.test(path) ? this.basePath + path : `${this.basePath}/${path}`;
    return full.startsWith("/") ? full : `/${full}`;
  }

  /** When a call last failed here, unless a call or a check has passed since. Then it is 0. */
  get doubtedAt(): number {
    return this.#failedAt > this.health.passedAt ? this.#failedAt : 0;
  }

  /** About how long a further call would take. An old figure gives way to the check's, so that it is measured anew. */
  get expectedMs(): number {
    return (this.#freshLatencyMs() ?? this.health.latencyMs) * (this.#running + 1) + this.#running;
  }

  #freshLatencyMs(): number | undefined {
    const latency = this.#latency;
    return latency && performance.now() - latency.at < this.health.check.intervalMs ? latency.ms : undefined;
  }

  async measured<T>(call: () => Promise<T>): Promise<T> {
    const startedAt = performance.now();
    this.#running++;
    try {
      const result = await call();
      const at = performance.now();
      const ms = at - startedAt;
      this.#latency = { ms: recency * ms + (1 - recency) * (this.#freshLatencyMs() ?? ms), at };
      this.#failedAt = 0;
      return result;
    } catch (error) {
      if (error instanceof HttpFailure && error.passing) this.#failedAt = performance.now();
      throw error;
    } finally {
      this.#running--;
    }
  }
}

/** Those that are in, best first. Failed calls only put one last: taking it out is for the checks, which bring it back. */
export function ranked(endpoints: readonly Endpoint[]): Endpoint[] {
  const usable = endpoints.filter(({ health }) => !health.isOut);
  if (usable.length > 0) {
    return usable.sort(
      (a, b) => a.doubtedAt - b.doubtedAt || a.health.failures - b.health.failures || a.expectedMs - b.expectedMs,
    );
  }
  const faults = endpoints.map(({ health }) => health.lastFault).join("; ");
  const message = `every endpoint is out until a health check passes: ${faults}`;
  throw new HttpFailure("ENDPOINT_DOWN", message, { outcome: "unsent", passing: true });
}
