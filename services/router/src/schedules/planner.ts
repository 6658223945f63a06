import { noPolicies, type Policies } from "@agent-reach/config/policies";
import { sharedRun } from "@agent-reach/service-kit";
import type { Transaction } from "@agent-reach/store";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Committer } from "../ledger/committer.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Scope } from "../scope.ts";
import { nextDue } from "./due.ts";
import { readPlan, readPlans, replacing, type StoredPlan, sameTiming, timerOf } from "./stored.ts";

interface Parts {
  reader: Reader;
  committer: Committer;
  roster: RosterFollower;
}

const followMs = 1000;

/** Keeps the store's schedules as the configuration declares them. A namespace that has none pays a read for each change. */
export class Planner {
  readonly align: () => Promise<void> = sharedRun(() => this.#align());
  readonly #scope: Scope;
  readonly #parts: Parts;
  #aligned: Policies = noPolicies;

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  start(): void {
    const { loops, limits } = this.#scope;
    loops.every("following schedules", followMs, () => this.catchUp());
    loops.every("checking schedules", limits.reconcileMs, async () => {
      if (scheduledIn(this.#aligned).length > 0) await this.align();
    });
  }

  /** Does nothing unless this replica has seen another configuration since it last looked. */
  async catchUp(): Promise<void> {
    if (this.#parts.roster.current.policies !== this.#aligned) await this.align();
  }

  async #align(): Promise<void> {
    const { reader, committer, roster } = this.#parts;
    for (;;) {
      // The store first: a configuration that is read after it is no older than the one that it was written from.
      const plans = new Map((await readPlans(reader)).map((plan) => [plan.workflow, plan]));
      const unlisted = scheduledIn(roster.current.policies).filter((name) => !plans.has(name));
      for (const plan of await Promise.all(unlisted.map((name) => readPlan(reader, name)))) {
        if (plan) plans.set(plan.workflow, plan);
      }
      const seen = roster.current.policies;
      const names = [...new Set([...plans.keys(), ...unlisted])];
      const { scores } = await reader.read({ scores: names.map(timerOf) });
      if (names.length > 0 && (await roster.refresh()).policies !== seen) continue;
      const changes = names.flatMap((name, i) => this.#changeOf(seen, name, plans.get(name), scores[i] !== undefined));
      const results = await Promise.all(changes.map((change) => committer.commit(change)));
      if (results.some(({ applied }) => !applied)) continue;
      this.#aligned = seen;
      return;
    }
  }

  #changeOf(policies: Policies, name: string, stored: StoredPlan | undefined, hasTimer: boolean): Transaction[] {
    const schedule = policies.workflows.get(name)?.schedule;
    const now = this.#scope.store.now();
    if (!schedule) return [replacing(name, stored)];
    if (!stored || !sameTiming(stored, schedule)) {
      return [replacing(name, stored, { ...schedule, dueAt: nextDue(schedule, now), lastAt: stored?.lastAt }, now)];
    }
    // Only a store that has lost keys lacks the timer.
    return hasTimer || stored.dueAt === undefined ? [] : [replacing(name, stored, stored, now)];
  }
}

function scheduledIn({ workflows }: Policies): string[] {
  return [...workflows.values()].filter(({ schedule }) => schedule).map(({ name }) => name);
}
