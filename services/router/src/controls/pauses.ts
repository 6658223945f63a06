import { webhookCapability } from "@agent-reach/protocol";
import type { Versioned } from "@agent-reach/store";
import { checkFormat } from "../format.ts";

export interface Pause {
  kind: "everything" | "capability" | "agent" | "trace";
  /** Empty for everything. */
  name: string;
  /** Who paused it, and when. */
  by: string;
  at: number;
}

const format = 1;

/** A namespace's pauses at one version of their record, which is never deleted, so that its version only rises. */
export class Pauses {
  readonly stored: Versioned | undefined;
  readonly all: readonly Pause[] = [];
  readonly #byTarget: ReadonlyMap<string, Pause>;

  constructor(stored?: Versioned) {
    this.stored = stored;
    if (stored) {
      const { v, pauses } = JSON.parse(stored.value) as { v: number; pauses: Pause[] };
      checkFormat("the list of pauses", v, format);
      this.all = pauses;
    }
    this.#byTarget = new Map(this.all.map((pause) => [`${pause.kind}:${pause.name}`, pause]));
  }

  get version(): number {
    return this.stored?.version ?? 0;
  }

  of(kind: Pause["kind"], name = ""): Pause | undefined {
    return this.all.length === 0 ? undefined : this.#byTarget.get(`${kind}:${name}`);
  }

  /** Those that hold all of a capability's tasks. */
  holding(capability: string): Pause[] {
    const wide = passesPauseOfEverything(capability) ? undefined : this.of("everything");
    return [wide, this.of("capability", capability)].filter((found) => found !== undefined);
  }
}

/** A delivery only tells of what has happened, as a notice does, and an operator who has stopped everything needs alerts. */
export function passesPauseOfEverything(capability: string): boolean {
  return capability === webhookCapability;
}

export function formatPauses(pauses: readonly Pause[]): string {
  return JSON.stringify({ v: format, pauses });
}
