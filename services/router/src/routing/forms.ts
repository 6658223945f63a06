import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Post } from "../mail/post.ts";
import type { Scope } from "../scope.ts";
import { Ladder } from "./form.ts";
import type { Observation, Standard, Verdict } from "./observation.ts";

/** An observation as replicas tell it to each other. */
export type Sighting = [instance: string, upstream: string, verdict: Verdict, latencyMs: number | null, cost: number];

const tellMs = 100;
/** Of one capability in one letter. More would tell the others nothing new. */
const maxSightings = 500;
const maxUpstreams = 256;
/** The share that each success has in the usual latency. */
const usualShare = 1 / 20;

/** Every instance's recent form, as this replica has seen it and heard it. It is kept only where a strategy is set. */
export class Forms {
  readonly #scope: Scope;
  readonly #parts: { roster: RosterFollower; post: Post };
  /** By capability, and then by upstream agent: the empty name stands for all its work. */
  readonly #ladders = new Map<string, Map<string, Ladder>>();
  /** By capability, whatever its strategy. */
  readonly #usualMs = new Map<string, number>();
  readonly #untold = new Map<string, Sighting[]>();

  constructor(scope: Scope, parts: { roster: RosterFollower; post: Post }) {
    this.#scope = scope;
    this.#parts = parts;
  }

  start(): void {
    const { loops, limits } = this.#scope;
    loops.every("telling how attempts went", tellMs, () => {
      for (const [capability, sightings] of this.#untold)
        this.#parts.post.tellOthers({ type: "attempts", capability, sightings });
      this.#untold.clear();
    });
    loops.every("forgetting instances' forms", limits.reconcileMs, () => this.#forget());
  }

  ladderOf(capability: string, upstream = ""): Ladder {
    const ladders = this.#ladders.get(capability) ?? new Map<string, Ladder>();
    let ladder = ladders.get(upstream);
    if (!ladder) {
      if (ladders.size > maxUpstreams) ladders.delete([...ladders.keys()].find((name) => name !== "") as string);
      ladder = new Ladder();
      this.#ladders.set(capability, ladders.set(upstream, ladder));
    }
    return ladder;
  }

  standardFor(capability: string): Standard {
    return { policy: this.#parts.roster.current.policies.of(capability), usualMs: this.#usualMs.get(capability) };
  }

  observe({ capability, instance, upstream = "", verdict, latencyMs, cost, contested }: Observation): void {
    if (!this.#parts.roster.current.policies.of(capability)?.strategy) {
      if (verdict === "succeeded") this.#noteLatency(capability, latencyMs ?? 0);
      return;
    }
    // Refusals tell only beside how others do with the same work.
    if (verdict === "refused" && !contested) return;
    const sighting: Sighting = [instance, upstream, verdict, latencyMs ?? null, cost];
    this.hear(capability, [sighting]);
    const untold = this.#untold.get(capability) ?? [];
    if (untold.length < maxSightings) untold.push(sighting);
    this.#untold.set(capability, untold);
  }

  hear(capability: string, sightings: readonly Sighting[]): void {
    const now = this.#scope.store.now();
    for (const [instance, upstream, verdict, latencyMs, cost] of sightings) {
      const sample = { verdict, latencyMs: latencyMs ?? undefined, cost };
      if (verdict === "succeeded") this.#noteLatency(capability, latencyMs ?? 0);
      this.ladderOf(capability).add(instance, sample, now);
      if (upstream) this.ladderOf(capability, upstream).add(instance, sample, now);
    }
  }

  #noteLatency(capability: string, ms: number): void {
    const usualMs = this.#usualMs.get(capability) ?? ms;
    this.#usualMs.set(capability, usualMs + usualShare * (ms - usualMs));
  }

  #forget(): void {
    const { current } = this.#parts.roster;
    const { members, policies } = current;
    for (const capability of this.#usualMs.keys()) if (!current.knows(capability)) this.#usualMs.delete(capability);
    const outdated = this.#scope.store.now() - this.#scope.limits.profileHalfLifeMs;
    for (const [capability, ladders] of this.#ladders) {
      if (!policies.of(capability)?.strategy) this.#ladders.delete(capability);
      for (const { forms } of ladders.values()) {
        for (const [instance, { seenAtMs }] of forms) {
          if (!members.has(instance) || (seenAtMs > 0 && seenAtMs < outdated)) forms.delete(instance);
        }
      }
    }
  }
}
