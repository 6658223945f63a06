import type { ChoreParts } from "../../chores.ts";
import { keys } from "../../keys.ts";
import type { Amendment } from "../../task/event.ts";
import { demandOf } from "../../task/selector.ts";
import { capabilityOf, trippedBreakers } from "../breaker/state.ts";
import { isQueuedUnapproved } from "./need.ts";

const page = 256;
const holdIfNeeded: Amendment = { type: "amended", amend: isQueuedUnapproved };

/**
 * Puts the tasks that were queued before their breaker opened to a person: nothing takes them, so nothing else would.
 * Later ones meet the gate, so a queue is gone through once for each opening and each condition.
 */
export class ApprovalSweeper {
  readonly #parts: ChoreParts;
  /** By queue: the condition that its tasks were judged by. */
  #swept = new Map<string, string>();

  constructor(parts: ChoreParts) {
    this.#parts = parts;
  }

  async sweep(): Promise<void> {
    const { scope, reader, roster, controls } = this.#parts;
    const swept = new Map<string, string>();
    for (const capability of new Set([...controls.current.breakers.keys()].map(capabilityOf))) {
      const approval = roster.current.policies.of(capability)?.approval;
      if (!approval) continue;
      const condition = approval.if ?? "";
      const queues = await reader.range({ index: keys.queues(capability), limit: scope.limits.maxQueuedTasks });
      for (const { member: queueId } of queues) {
        if (trippedBreakers(demandOf(queueId), { roster: roster.current, controls: controls.current }).length === 0)
          continue;
        if (this.#swept.get(queueId) !== condition) await this.#sweepQueue(queueId);
        swept.set(queueId, condition);
      }
    }
    this.#swept = swept;
  }

  /** By score, since other replicas sweep it too. One that is missed is still held when it is claimed. */
  async #sweepQueue(queueId: string): Promise<void> {
    const { scope, reader, ledger } = this.#parts;
    for (let min = 0; !scope.loops.signal.aborted; ) {
      const queued = await reader.range({ index: keys.queue(queueId), min, limit: page });
      await Promise.all(queued.map(({ member }) => ledger.apply(member, holdIfNeeded)));
      const last = queued[page - 1];
      if (!last) return;
      min = last.score + 1;
    }
  }
}
