import { isBuiltIn, splitBatch } from "@agent-reach/protocol";
import { sharedRun } from "@agent-reach/service-kit";
import { maxTransactions, type Transaction } from "@agent-reach/store";
import type { Controls } from "../../controls/controls.ts";
import type { RosterFollower } from "../../fleet/roster-follower.ts";
import { keys } from "../../keys.ts";
import type { Committer } from "../../ledger/committer.ts";
import type { Reader } from "../../ledger/reader.ts";
import type { Scope } from "../../scope.ts";
import type { TaskRecord } from "../../task/record.ts";
import type { Timers } from "../../timers.ts";
import { type Report, surgeTimer } from "./chore.ts";
import { type Calling, maxHeldCallers, nameOf } from "./held-callers.ts";
import { defaultThreshold, observe } from "./learning.ts";
import { callingOf } from "./rule.ts";
import { parseRate, rateReplacement, together } from "./stored.ts";

interface Parts {
  reader: Reader;
  committer: Committer;
  roster: RosterFollower;
  controls: Controls;
  timers: Timers;
}

const maxCommitMs = 1000;
/** Where a surge is to be held, this many calls are committed at once, so that few get past before the hold. */
const urgentCalls = 100;

/** Counts new tasks in memory, and adds the counts to each caller's rate in the store, which all replicas share. */
export class RateCounter {
  readonly #scope: Scope;
  readonly #parts: Parts;
  /** By capability and then caller. */
  #counts = new Map<string, Map<string, number>>();
  #countedSince = 0;
  readonly #commit = sharedRun(() => this.#commitAll());

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  start(): void {
    const { loops, limits } = this.#scope;
    loops.every("adding up callers' rates", Math.min(maxCommitMs, Math.ceil(limits.rateWindowMs / 4)), this.#commit);
  }

  count(record: TaskRecord): void {
    const { caller, capability } = callingOf(record);
    if (isBuiltIn(capability) || record.reports || record.probe) return;
    if (this.#counts.size === 0) this.#countedSince = record.createdAt;
    const callers = this.#counts.get(capability) ?? new Map<string, number>();
    this.#counts.set(capability, callers);
    const calls = (callers.get(caller) ?? 0) + 1;
    callers.set(caller, calls);
    if (calls === urgentCalls && this.#parts.roster.current.policies.of(capability)?.surge?.hold) {
      this.#scope.loops.run("adding up callers' rates", this.#commit());
    }
  }

  /** Counts whose commit fails are dropped: added late or twice, they could pass for a surge. */
  async #commitAll(): Promise<void> {
    const { store, limits } = this.#scope;
    const counts = [...this.#counts].flatMap(([capability, callers]) =>
      [...callers].map(([caller, calls]) => ({ caller, capability, calls })),
    );
    this.#counts = new Map();
    // After a stall they are the calls of several windows.
    const windows = Math.max(1, (store.now() - this.#countedSince) / limits.rateWindowMs);
    for (const some of splitBatch(counts, () => 0, 1, maxTransactions)) {
      await Promise.all(some.map(({ calls, ...calling }) => this.#add(calling, Math.ceil(calls / windows))));
    }
  }

  async #add(calling: Calling, calls: number): Promise<void> {
    const { store, limits } = this.#scope;
    const { reader, committer, roster, controls, timers } = this.#parts;
    const { rateWindowMs: windowMs, alertQuietMs } = limits;
    const policy = { ...defaultThreshold, hold: false, ...roster.current.policies.of(calling.capability)?.surge };
    const name = nameOf(calling);
    for (;;) {
      const stored = await reader.record(keys.rate(name));
      const rate = parseRate(stored, windowMs);
      const at = store.now();
      const { profile, excess } = observe(rate?.profile, calls, at / windowMs, policy);
      const changes: Transaction[] = [];
      let surge = rate?.surge;
      if (excess) {
        const { heldCallers } = await controls.refresh();
        const isHeld = heldCallers.named(name) !== undefined;
        const holds = policy.hold && !isHeld && heldCallers.all.length < maxHeldCallers;
        if (holds || (!isHeld && at - (surge?.at ?? 0) >= alertQuietMs)) {
          surge = { ...calling, calls: excess.calls, usualCalls: Number(excess.usualCalls.toFixed(1)), at, windowMs };
          const member = `${surgeTimer}:${JSON.stringify({ ...surge, held: holds } satisfies Report)}`;
          changes.push({ guards: [], writes: [{ op: "add", index: keys.timers, member, score: at }] });
          if (holds) changes.push(heldCallers.replacement([...heldCallers.all, surge]));
        }
      }
      const replacement = rateReplacement(name, stored, { windowMs, profile, surge });
      if (!(await committer.commit(together([replacement, ...changes]))).applied) continue;
      if (changes.length === 0) return;
      controls.announce();
      timers.expect(at);
      return;
    }
  }
}
