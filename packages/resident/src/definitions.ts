import { policiesOf } from "@agent-reach/config/in-force";
import { noPolicies, type Policies } from "@agent-reach/config/policies";
import type { Principal } from "@agent-reach/protocol";
import { ResidentService } from "@agent-reach/protocol/resident";
import type { Connection } from "@agent-reach/sdk/verbatim";
import { sharedRun } from "@agent-reach/service-kit";

/** What one namespace declares. */
export class Definitions {
  /**
   * No older than the call. A watch could not promise that, since a caller may reach a router before the news does.
   * Tasks that start together share one read, which carries no documents unless they have changed.
   */
  readonly latest: () => Promise<Policies> = sharedRun(() => this.#read());
  readonly #routers: Connection;
  readonly #principal: Principal;
  #known = { id: "", version: 0, policies: noPolicies };

  constructor(routers: Connection, principal: Principal) {
    this.#routers = routers;
    this.#principal = principal;
  }

  async #read(): Promise<Policies> {
    const { config, unconfirmed } = await this.#routers.unary(
      ResidentService.method.getDeclarations,
      { knownConfigId: this.#known.id },
      // To give up would cost each waiting task an attempt.
      { principal: this.#principal, patienceMs: Number.POSITIVE_INFINITY },
    );
    const { id = "", version = 0, json = "" } = config ?? {};
    // A router that is cut off from the registry may know less than one that was asked before.
    if (unconfirmed && version < this.#known.version) return this.#known.policies;
    const policies = id === this.#known.id ? this.#known.policies : json ? policiesOf(json) : noPolicies;
    this.#known = { id, version, policies };
    return policies;
  }
}
