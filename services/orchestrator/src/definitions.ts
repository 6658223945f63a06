import { policiesOf } from "@agent-reach/config/in-force";
import type { Workflow } from "@agent-reach/config/workflows";
import type { Principal } from "@agent-reach/protocol";
import { WorkflowService } from "@agent-reach/protocol/workflow";
import type { Connection } from "@agent-reach/sdk/verbatim";
import { sharedRun } from "@agent-reach/service-kit";

export type Workflows = ReadonlyMap<string, Workflow>;

/** The workflows that one namespace declares. */
export class Definitions {
  /**
   * No older than the call. A watch could not promise that, since a caller may reach a router before the news does.
   * Runs that start together share one read, which carries no documents unless they have changed.
   */
  readonly latest: () => Promise<Workflows> = sharedRun(() => this.#read());
  readonly #routers: Connection;
  readonly #principal: Principal;
  #known = { id: "", version: 0, workflows: new Map() as Workflows };

  constructor(routers: Connection, principal: Principal) {
    this.#routers = routers;
    this.#principal = principal;
  }

  async #read(): Promise<Workflows> {
    const { config, unconfirmed } = await this.#routers.unary(
      WorkflowService.method.getWorkflows,
      { knownConfigId: this.#known.id },
      // To give up would cost each waiting run an attempt.
      { principal: this.#principal, patienceMs: Number.POSITIVE_INFINITY },
    );
    const { id = "", version = 0, json = "" } = config ?? {};
    // A router that is cut off from the registry may know less than one that was asked before.
    if (unconfirmed && version < this.#known.version) return this.#known.workflows;
    const workflows = id === this.#known.id ? this.#known.workflows : json ? policiesOf(json).workflows : new Map();
    this.#known = { id, version, workflows };
    return workflows;
  }
}
