import { type Offering, selects } from "../fleet/card.ts";
import type { Demand } from "../task/selector.ts";
import type { Attachment } from "./attachment.ts";

/** The instances whose streams this replica holds. */
export class Attachments {
  /** Rises whenever a match could have changed. */
  generation = 0;
  readonly #byId = new Map<string, Attachment>();
  readonly #byCapability = new Map<string, Map<Attachment, Offering>>();

  get(id: string): Attachment | undefined {
    return this.#byId.get(id);
  }

  all(): Iterable<Attachment> {
    return this.#byId.values();
  }

  get haveAttempts(): boolean {
    for (const { attempts } of this.#byId.values()) if (attempts.size > 0) return true;
    return false;
  }

  capabilities(): Iterable<string> {
    return this.#byCapability.keys();
  }

  add(attachment: Attachment): void {
    this.#byId.set(attachment.id, attachment);
    for (const [capability, offering] of attachment.card.offerings) {
      this.#byCapability.set(capability, (this.#byCapability.get(capability) ?? new Map()).set(attachment, offering));
    }
    this.generation++;
  }

  remove(attachment: Attachment): void {
    if (this.#byId.get(attachment.id) === attachment) this.#byId.delete(attachment.id);
    for (const capability of attachment.card.offerings.keys()) {
      const offering = this.#byCapability.get(capability);
      offering?.delete(attachment);
      if (offering?.size === 0) this.#byCapability.delete(capability);
    }
    this.generation++;
  }

  matching({ capability, selector }: Demand): { offering: Offering; load: Attachment }[] {
    const offerings = this.#byCapability.get(capability);
    const named = selector?.instance === undefined ? undefined : [this.#byId.get(selector.instance)];
    return (named ?? [...(offerings?.keys() ?? [])]).flatMap((load) => {
      const offering = load && offerings?.get(load);
      return load && offering && selects(selector, offering) && !selector?.declinedBy?.includes(load.id)
        ? [{ offering, load }]
        : [];
    });
  }
}
