import { isDeepStrictEqual } from "node:util";
import type { Policies } from "@agent-reach/config/policies";
import { residents, webhookCapability } from "@agent-reach/protocol";
import { type Home, type Occupant, refuseRemoved } from "@agent-reach/resident";
import { RetryAfterError, type Task } from "@agent-reach/sdk";
import type { JsonText } from "@agent-reach/sdk/verbatim";
import { Offer, type OfferParts } from "./offer.ts";
import type { Courier } from "./webhooks/courier.ts";

/** About as long as a new card takes to reach the routers. */
const cardChangeMs = 100;

/** One namespace's actions. An attempt takes the version that is in force as it starts, and keeps it to its end. */
export class Offers implements Occupant {
  readonly #home: Home;
  readonly #parts: OfferParts;
  readonly #courier: Courier;
  #policies: Policies | undefined;
  #offers = new Map<string, Offer>();

  constructor(home: Home, parts: Pick<OfferParts, "client" | "middlewareDir" | "gatewayUrl">, courier: Courier) {
    this.#courier = courier;
    this.#home = home;
    this.#parts = { ...parts, namespace: home.namespace, mesh: home.mesh, log: home.log };
  }

  follow(policies: Policies): void {
    if (policies === this.#policies) return;
    const earlier = this.#offers;
    this.#policies = policies;
    this.#offers = new Map(
      [...policies.actions].map(([name, action]) => {
        const kept = earlier.get(name);
        return [name, kept && isDeepStrictEqual(kept.action, action) ? kept : new Offer(action, this.#parts)];
      }),
    );
    // Last, so that what is known of an endpoint's health outlives a change to its action.
    for (const [name, offer] of earlier) if (this.#offers.get(name) !== offer) offer.close();
  }

  /** For one that was removed nothing is sent, and a webhook's receiver drops repeats by their id. */
  repeatable(name: string): boolean {
    return this.#offers.get(name)?.repeatable ?? true;
  }

  handlerOf(name: string): (input: JsonText, task: Task) => Promise<JsonText> {
    if (name === webhookCapability) return (input, task) => this.#courier.deliver(this.#home, input, task);
    const offeredAsRepeatable = this.repeatable(name);
    return async (input, task) => {
      await this.#home.latest();
      const offer = this.#offers.get(name);
      if (!offer) return refuseRemoved(residents.bridge, name, task, this.#home.mesh);
      // The router goes by the card, and would start this attempt again if it were lost.
      if (offeredAsRepeatable && !offer.repeatable) {
        throw new RetryAfterError({ afterMs: cardChangeMs, message: "the action has just been changed" });
      }
      return offer.perform(input, task);
    };
  }

  async close(): Promise<void> {
    for (const offer of this.#offers.values()) offer.close();
  }
}
