import type { AgentLink } from "./outbox.ts";

/**
 * The slots of handlers that run on after their attempts were timed out. If these were free, each retry would add to
 * the load of an agent that is slow already.
 */
export class Lingering {
  /** As the instance last said. */
  reported = 0;
  #unasked = 0;
  /** Attempts whose abort the instance may not have seen yet, by the heartbeat whose answer will show that it has. */
  #asked: { heartbeat: number; count: number }[] = [];
  #presumed = 0;

  get slots(): number {
    return this.reported + this.#presumed;
  }

  /** An attempt has timed out. Call what this gives once its abort is on the way. */
  presume(): () => void {
    this.#presumed++;
    return () => this.#unasked++;
  }

  ask(link: AgentLink): void {
    if (this.#unasked > 0) this.#asked.push({ heartbeat: link.prod(), count: this.#unasked });
    this.#unasked = 0;
  }

  answered(heartbeat: number): void {
    for (const asked of this.#asked) if (asked.heartbeat <= heartbeat) this.#presumed -= asked.count;
    this.#asked = this.#asked.filter((asked) => asked.heartbeat > heartbeat);
  }
}
