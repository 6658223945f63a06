import type { Policies } from "@agent-reach/config/policies";
import type { Resident } from "@agent-reach/protocol";
import type { Task } from "@agent-reach/sdk";
import type { JsonText, VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { Log } from "@agent-reach/service-kit";

/** What sets one resident apart from another. */
export interface Role {
  resident: Resident;
  /** For its card. */
  description: string;
  /** In each namespace. */
  concurrency: number;
  /** Called each time that it attaches in a namespace. */
  settleIn(home: Home): Occupant;
}

/** A namespace, for as long as the resident is attached there. */
export interface Home {
  namespace: string;
  mesh: VerbatimMesh;
  /** The configuration, no older than the call. */
  latest(): Promise<Policies>;
  log: Log;
}

export interface Occupant {
  /** Told each configuration that is read, often the same one again, before any handler is given it. */
  follow?(policies: Policies): void;
  /** Whether a task of this name, which may no longer be declared, can be started again after it was cut short. */
  repeatable(name: string): boolean;
  handlerOf(name: string): (input: JsonText, task: Task) => Promise<JsonText>;
  /** Called when its last handler has ended, or has been told to. */
  close?(): Promise<void>;
}
