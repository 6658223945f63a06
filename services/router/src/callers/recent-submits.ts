import { ChurnMap, isPacked, type Principal } from "@agent-reach/protocol";
import { bytesOfOutcome, type Outcome } from "../task/message.ts";

const maxBytes = 48 * 1024 * 1024;
/** Charged from the submit on, so that there is room for a small outcome. */
const entryBytes = 448;
const maxOutcomeBytes = 16 * 1024;

/** Gives a small output to its submitter unasked, or else false. */
export type Forward = (outcome: Outcome) => boolean;

export interface RecentSubmit {
  readonly principal: Principal;
  readonly forward: Forward | undefined;
  outcome: Outcome | undefined;
  bytes: number;
}

/**
 * Tasks that a stream has submitted through this replica and nobody awaits yet, with the outcomes of those that have
 * ended. A wait that follows on the same stream then needs no read, of the store or of history.
 */
export class RecentSubmits {
  #young = new ChurnMap<string, RecentSubmit>();
  #old = new ChurnMap<string, RecentSubmit>();
  #bytes = 0;

  /** When it is full the newcomer is left out. */
  add(id: string, principal: Principal, forward?: Forward): void {
    this.take(id);
    if (this.#bytes + entryBytes > maxBytes) return;
    this.#young.set(id, { principal, forward, outcome: undefined, bytes: entryBytes });
    this.#bytes += entryBytes;
  }

  /** A task whose outcome is not kept is forgotten, since it must not pass for one that has yet to end. */
  ended(outcome: Outcome): void {
    const submit = this.#young.get(outcome.id) ?? this.#old.get(outcome.id);
    if (!submit) return;
    const bytes = Math.max(submit.bytes, bytesOfOutcome(outcome));
    const isWhole = outcome.state !== "succeeded" || outcome.output !== undefined;
    const isSmall = isWhole && bytes <= maxOutcomeBytes;
    const isSent = isSmall && outcome.output !== undefined && !isPacked(outcome.output) && submit.forward?.(outcome);
    if (isSmall && !isSent && this.#bytes + bytes - submit.bytes <= maxBytes) {
      this.#bytes += bytes - submit.bytes;
      submit.bytes = bytes;
      submit.outcome = outcome;
    } else this.take(outcome.id);
  }

  take(id: string): RecentSubmit | undefined {
    const submit = this.#young.get(id) ?? this.#old.get(id);
    if (!submit) return undefined;
    if (!this.#young.delete(id)) this.#old.delete(id);
    this.#bytes -= submit.bytes;
    return submit;
  }

  /** Drops what was there at the previous call already. */
  age(): void {
    for (const { bytes } of this.#old.values()) this.#bytes -= bytes;
    this.#old = this.#young;
    this.#young = new ChurnMap();
  }
}
