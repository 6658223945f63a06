import type { Controls } from "../controls/controls.ts";
import { countChoice, isEligible } from "../dispatch/choose.ts";
import type { Loads } from "../dispatch/loads.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import { rules } from "../rules/all.ts";
import { breakerName } from "../rules/breaker/state.ts";
import type { Canaries } from "../rules/canaries/canaries.ts";
import type { Scope } from "../scope.ts";
import { type Demand, queueIdOf } from "../task/selector.ts";
import type { Candidate } from "./candidate.ts";
import { Contest, type Entry } from "./contest.ts";
import { Ladder } from "./form.ts";
import type { Forms } from "./forms.ts";
import type { Profiles } from "./profiles.ts";

interface Parts {
  roster: RosterFollower;
  controls: Controls;
  loads: Loads;
  forms: Forms;
  profiles: Profiles;
  canaries: Canaries;
}

/** What a replica picks an instance for: to tell its holder of a task, or to claim one for it. */
type Purpose = "offer" | "take";

const defaultPatienceMs = 1000;

/** Sets up contests from what this replica knows. */
export class Chooser {
  readonly #scope: Scope;
  readonly #parts: Parts;

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  /** If not, any free instance may take it, and the plain order decides among them. */
  isContested({ capability, preference }: Demand): boolean {
    const policy = this.#parts.roster.current.policies.of(capability);
    return (preference ?? policy?.strategy ?? policy?.canary) !== undefined;
  }

  /** `local` stands for this replica's own instances, where their exact load is at hand. They come first. */
  contest(demand: Demand, queueId = queueIdOf(demand), local?: readonly Candidate[]): Contest {
    const { roster, loads, forms, profiles, canaries } = this.#parts;
    const { capability, preference = {} } = demand;
    const policy = roster.current.policies.of(capability);
    const own = new Set(local?.map(({ instance }) => instance));
    const others = roster.current.match(demand, queueId).seats.flatMap(({ member, offering }) => {
      if (own.has(member.instance)) return [];
      const candidate = { instance: member.instance, offering, load: loads.of(member) };
      // One of this replica's that is not among `local` is paused, or else is leaving and the roster does not know yet.
      return local && member.router === this.#scope.replica && !this.#whyAway(candidate) ? [] : candidate;
    });
    const all = policy?.strategy ? forms.ladderOf(capability) : new Ladder();
    const ladder = policy?.strategy && preference.after ? forms.ladderOf(capability, preference.after) : all;
    const purpose: Purpose = local ? "take" : "offer";
    const contestants = [...(local ?? []), ...others].map((candidate) => {
      const { instance, offering, load } = candidate;
      const form = ladder.formOf(instance);
      return {
        instance,
        offering,
        load,
        away: this.#whyAway(candidate),
        profile: profiles.of(offering),
        form,
        overall: all.formOf(instance),
        passedOver: ladder.clock - Math.max(form.seenAt, form.pickedAt[purpose]),
      };
    });
    const contest = new Contest(contestants, {
      policy,
      preference,
      patienceMs: policy?.patienceMs ?? defaultPatienceMs,
      now: this.#scope.store.now(),
      rolledBackFor: canaries.rolloutOf(capability)?.rollback?.because,
    });
    for (const narrow of rules.narrow) narrow(contest);
    return contest;
  }

  pick(contest: Contest, entries: readonly Entry[], purpose: Purpose, waitedMs = 0): Entry | undefined {
    const entry = contest.pick(entries, waitedMs);
    if (!entry) return undefined;
    const { form, load, passedOver } = entry.contestant;
    countChoice(load);
    if (entry.picks === 1) form.pickedAt[purpose] = Math.max(form.seenAt, form.pickedAt[purpose]) + passedOver;
    if (purpose === "take") form.takenAtMs = contest.terms.now;
    return entry;
  }

  /** Whether any live instance may have such a task, sooner or later. */
  hasSeat(demand: Demand): boolean {
    if (this.isContested(demand)) return this.contest(demand).open.length > 0;
    return this.#parts.roster.current.match(demand).seats.length > 0;
  }

  #whyAway(candidate: Candidate): string | undefined {
    const { pauses, breakers } = this.#parts.controls.current;
    const { capability, agent } = candidate.offering;
    if (!isEligible(candidate, this.#scope)) return "has stopped answering";
    if (pauses.of("agent", agent)) return "is paused";
    const tripped = breakers.size > 0 && breakers.has(breakerName(capability, candidate.instance));
    return tripped ? "has an open breaker" : undefined;
  }
}
