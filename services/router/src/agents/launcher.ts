import type { Claim } from "@agent-reach/store";
import type { Offering } from "../fleet/card.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Scope } from "../scope.ts";
import type { TaskEvent } from "../task/event.ts";
import type { Task } from "../task/record.ts";
import type { Owner } from "./attempts.ts";
import type { ClaimAudit } from "./claim-audit.ts";

export type Assign = (task: Task, input: string, stamp: number, offering: Offering) => void;

interface Parts {
  ledger: Ledger;
  reader: Reader;
  audit: ClaimAudit;
}

/** Brings one instance's claims to their assignment, or hands them back. */
export class Launcher {
  /** Stamps that are claimed, and not yet assigned. Each takes a slot. */
  readonly underWay = new Set<number>();
  readonly #scope: Scope;
  readonly #parts: Parts;
  readonly #owner: Owner;
  readonly #assign: Assign;

  constructor(scope: Scope, parts: Parts, owner: Owner, assign: Assign) {
    this.#scope = scope;
    this.#parts = parts;
    this.#owner = owner;
    this.#assign = assign;
  }

  /** Assigns a task that was just taken. `offered` spares the read. */
  begin(id: string, claim: Claim, offering: Offering, offered: Task | undefined): void {
    const input = offered?.input ?? offered?.record.input;
    const task = offered && { record: offered.record, version: offered.version, claim, input };
    if (
      task?.input !== undefined &&
      !this.#startsUnasked(task) &&
      !this.#obstacle(task, task.input, claim.stamp, offering)
    ) {
      this.#assign(task, task.input, claim.stamp, offering);
    } else {
      this.#scope.loops.run("starting a task", this.#beginSlowly(id, claim.stamp, offering, task));
    }
  }

  /** Such an instance starts a handler on sight, so the accept is committed for it, before the assignment is sent. */
  #startsUnasked({ record }: Task): boolean {
    return record.delivery !== undefined && !this.#owner.awaitsStart;
  }

  #obstacle(task: Task, input: string, stamp: number, offering: Offering): TaskEvent | undefined {
    if (!this.#owner.link.open) return { type: "unclaimed", stamp };
    const claimed: TaskEvent = { type: "claimed", stamp, offering, input };
    return this.#parts.ledger.wouldChange(task, claimed) ? claimed : undefined;
  }

  async #beginSlowly(id: string, stamp: number, offering: Offering, offered: Task | undefined): Promise<void> {
    this.underWay.add(stamp);
    try {
      const stored = offered ?? (await this.#parts.reader.task(id));
      const input = stored && (stored.input ?? stored.record.input ?? (await this.#parts.reader.input(stored.record)));
      if (stored?.claim?.stamp !== stamp || input === undefined) return;
      let task: Task = { ...stored, input };
      const obstacle = this.#obstacle(task, input, stamp, offering);
      if (obstacle) {
        const judged = (await this.#parts.ledger.apply(id, obstacle, task)).task;
        if (judged?.claim?.stamp !== stamp) return;
        task = { ...judged, input };
      }
      if (!this.#owner.link.open) await this.#parts.ledger.apply(id, { type: "unclaimed", stamp }, task);
      else if (!this.#startsUnasked(task)) this.#assign(task, input, stamp, offering);
      else {
        const running: TaskEvent = { type: "running", stamp, suspended: false, ranMs: 0 };
        const accepted = await this.#parts.ledger.apply(id, running, task, this.#owner.fence);
        if (accepted.result !== "changed") return;
        if (this.#owner.link.open) this.#assign(accepted.task, input, stamp, offering);
        else await this.#parts.ledger.apply(id, { type: "unclaimed", stamp }, accepted.task);
      }
    } catch (error) {
      this.#parts.audit.doubt();
      throw error;
    } finally {
      this.underWay.delete(stamp);
      this.#owner.slotFreed();
    }
  }
}
