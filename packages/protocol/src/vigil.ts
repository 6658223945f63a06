import type { Limits } from "./limits.ts";

const lookMs = 1000;
const maxQuietLooks = 5;

/**
 * Paces the checks of a server or a peer, for a loop that looks each second. A fault matters once there is work, so a
 * check is due at the first look after `rouse`, and otherwise once a heartbeat.
 */
export class Vigil {
  readonly #quietLooks: number;
  #looksLeft: number;

  constructor({ heartbeatMs }: Pick<Limits, "heartbeatMs">) {
    this.#quietLooks = Math.min(maxQuietLooks, Math.floor(heartbeatMs / lookMs));
    this.#looksLeft = this.#quietLooks;
  }

  rouse(): void {
    this.#looksLeft = 0;
  }

  /** Whether to check now. */
  look(): boolean {
    if (--this.#looksLeft > 0) return false;
    this.#looksLeft = this.#quietLooks;
    return true;
  }
}
