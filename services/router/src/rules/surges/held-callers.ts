import { quote, shellWord } from "@agent-reach/protocol";
import type { Transaction, Versioned } from "@agent-reach/store";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import type { Excess } from "./learning.ts";

export interface Calling {
  caller: string;
  capability: string;
}

export interface Surge extends Calling, Excess {
  /** When it was noticed. */
  at: number;
  windowMs: number;
}

const format = 1;
/** They share one record, which every replica reads each second. */
export const maxHeldCallers = 1000;

/** Names a caller's use of a capability in keys and timers. */
export function nameOf({ caller, capability }: Calling): string {
  return `${encodeURIComponent(caller)}/${encodeURIComponent(capability)}`;
}

/** A namespace's holds at one version of their record, which is never deleted, so that its version only rises. */
export class HeldCallers {
  readonly stored: Versioned | undefined;
  readonly all: readonly Surge[] = [];
  readonly #byName: ReadonlyMap<string, Surge>;

  constructor(stored?: Versioned) {
    this.stored = stored;
    if (stored) {
      const { v, surges } = JSON.parse(stored.value) as { v: number; surges: Surge[] };
      checkFormat("the list of held callers", v, format);
      this.all = surges;
    }
    this.#byName = new Map(this.all.map((surge) => [nameOf(surge), surge]));
  }

  get version(): number {
    return this.stored?.version ?? 0;
  }

  named(name: string): Surge | undefined {
    return this.#byName.get(name);
  }

  /** Stores these in its place, unless it has changed since it was read. */
  replacement(surges: readonly Surge[]): Transaction {
    const { version } = this;
    const value = JSON.stringify({ v: format, surges });
    return {
      guards: [{ on: "version", key: keys.heldCallers, version }],
      writes: [{ op: "put", key: keys.heldCallers, version: version + 1, value }],
    };
  }
}

export function describeSurge({ caller, capability, calls, usualCalls, windowMs }: Surge): string {
  const made = `${calls} calls of ${quote(capability)} in ${windowMs / 1000} s`;
  return `${quote(caller)} made ${made}, where it usually makes ${usualCalls}`;
}

export function howToRelease({ caller, capability }: Calling): string {
  return `if its calls are wanted, run "reach release ${shellWord(caller)} --capability ${shellWord(capability)}"`;
}
