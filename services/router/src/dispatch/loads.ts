import type { Policies } from "@agent-reach/config/policies";
import { oncePerTurn } from "@agent-reach/protocol";
import type { Attachments } from "../agents/attachments.ts";
import type { Vitals } from "../agents/vitals.ts";
import type { Card } from "../fleet/card.ts";
import type { Member } from "../fleet/roster.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Post } from "../mail/post.ts";
import type { Load } from "../routing/candidate.ts";
import { strategyOf } from "../routing/strategies/all.ts";
import type { Scope } from "../scope.ts";

interface Estimate extends Load {
  concurrency: number;
  silentMs: number;
  vitals?: Vitals | undefined;
  /** How many of the active slots are taken by handlers whose attempts are over. */
  lingering: number;
  /** When its holder last said so. */
  reportedAt: number;
}

export const reportMs = 100;

/** Every instance's load as this replica sees it: what its holder last reported, plus the offers made since. */
export class Loads {
  readonly #scope: Scope;
  readonly #attachments: Attachments;
  readonly #post: Post;
  readonly #roster: RosterFollower;
  readonly #estimates = new Map<string, Estimate>();
  /** Local instances whose estimate was made in this turn: by the next, its offers have become takes. */
  readonly #copied = new Set<string>();
  readonly #endTurn = oncePerTurn(() => this.#copied.clear());
  /** What the other replicas were last told of each local instance; nothing, if they have guessed since. */
  readonly #reported = new Map<
    string,
    { active: number; lingering: number; late: boolean; vitals: Vitals | undefined; at: number }
  >();

  #vitalsMatter: { policies?: Policies; byCard: WeakMap<Card, boolean> } = { byCard: new WeakMap() };

  constructor(
    scope: Scope,
    { attachments, post, roster }: { attachments: Attachments; post: Post; roster: RosterFollower },
  ) {
    this.#roster = roster;
    this.#scope = scope;
    this.#attachments = attachments;
    this.#post = post;
  }

  start(): void {
    this.#scope.loops.every("reporting load", reportMs, () => this.#report());
  }

  of({ instance, card }: Member): Load & { readonly lingering: number } {
    const estimate = this.#estimateOf(instance);
    estimate.concurrency = card.concurrency;
    const local = this.#attachments.get(instance);
    if (local && !this.#copied.has(instance)) {
      this.reported(instance, local.active, local.silentMs, local.attempts.lingering.slots, local.vitals);
      this.#copied.add(instance);
      this.#endTurn();
    }
    return estimate;
  }

  reported(instance: string, active: number, silentMs: number, lingering: number, vitals: Vitals | undefined): void {
    Object.assign(this.#estimateOf(instance), { active, silentMs, lingering, vitals, reportedAt: performance.now() });
  }

  /** Another replica has counted an offer against a local instance, rightly or not. */
  guessed(instance: string): void {
    this.#reported.delete(instance);
  }

  freed(instance: string): void {
    const estimate = this.#estimates.get(instance);
    if (estimate && estimate.active > 0) estimate.active--;
  }

  #estimateOf(instance: string): Estimate {
    let estimate = this.#estimates.get(instance);
    if (!estimate) {
      estimate = { active: 0, concurrency: 1, silentMs: 0, lingering: 0, lastChosen: 0, reportedAt: performance.now() };
      this.#estimates.set(instance, estimate);
    }
    return estimate;
  }

  /** They change with every heartbeat, so they are passed on only where something may read them. */
  #routedByVitals(card: Card): boolean {
    const { policies } = this.#roster.current;
    if (this.#vitalsMatter.policies !== policies) this.#vitalsMatter = { policies, byCard: new WeakMap() };
    const reads = (capability: string): boolean => ["load", "expression"].includes(strategyOf(policies.of(capability)));
    const matter = this.#vitalsMatter.byCard.get(card) ?? [...card.offerings.keys()].some(reads);
    this.#vitalsMatter.byCard.set(card, matter);
    return matter;
  }

  #report(): void {
    const { heartbeatMs, leaseMs, leaseMarginMs } = this.#scope.limits;
    const now = performance.now();
    for (const { id, active, silentMs, attempts, vitals: latest, card } of this.#attachments.all()) {
      const vitals = this.#routedByVitals(card) ? latest : undefined;
      const lingering = attempts.lingering.slots;
      const late = silentMs >= leaseMs - leaseMarginMs;
      const last = this.#reported.get(id);
      // An instance that nobody has reported for a while counts as idle, so an idle one needs no repeat.
      const fading = last && (active > 0 || late || vitals) && now - last.at > heartbeatMs;
      if (
        last?.active === active &&
        last.lingering === lingering &&
        last.late === late &&
        last.vitals === vitals &&
        !fading
      )
        continue;
      this.#reported.set(id, { active, lingering, late, vitals, at: now });
      this.#post.tellOthers({ type: "load", instance: id, active, silentMs: Math.round(silentMs), lingering, vitals });
    }
    for (const id of this.#reported.keys()) if (!this.#attachments.get(id)) this.#reported.delete(id);
    for (const [id, { reportedAt }] of this.#estimates) if (now - reportedAt > leaseMs) this.#estimates.delete(id);
  }
}
