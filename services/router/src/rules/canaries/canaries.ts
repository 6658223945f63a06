import type { Canary } from "@agent-reach/config/policies";
import { quote } from "@agent-reach/protocol";
import { sharedRun } from "@agent-reach/service-kit";
import type { Write } from "@agent-reach/store";
import type { RosterFollower } from "../../fleet/roster-follower.ts";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import type { Committer } from "../../ledger/committer.ts";
import type { Reader } from "../../ledger/reader.ts";
import type { Observation } from "../../routing/observation.ts";
import type { Profiles } from "../../routing/profiles.ts";
import type { Scope } from "../../scope.ts";
import { type Rollback, rollbackTimer } from "./chore.ts";
import { isOnTrial } from "./rule.ts";
import { noScores, ratingOf, type Score, type Scores, scoreOf, shortfallOf, withScore } from "./verdict.ts";

interface Parts {
  reader: Reader;
  committer: Committer;
  roster: RosterFollower;
  profiles: Profiles;
}

const rolloutFormat = 1;
const judgeMs = 250;
const removalPage = 1000;

export interface Rollout extends Scores {
  v: typeof rolloutFormat;
  rollback?: Rollback | undefined;
}

interface Trial {
  capability: string;
  canary: Canary;
  key: string;
}

/** A canary that is changed in any way starts afresh. */
const keyOf = (capability: string, canary: Canary): string => keys.rollout(capability, JSON.stringify(canary));

/** Adds what this replica has seen of each canary to its record. The commit that shows it to be worse rolls it back. */
export class Canaries {
  readonly refresh: () => Promise<void> = sharedRun(() => this.#exchange());
  readonly #scope: Scope;
  readonly #parts: Parts;
  /** Both by the key of a rollout. */
  readonly #unsent = new Map<string, Scores>();
  #rollouts = new Map<string, Rollout>();
  readonly #keys = new WeakMap<Canary, string>();
  /** The version of the configuration for which the records of ended canaries have been removed. */
  #tidiedFor = 0;

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  start(): void {
    this.#scope.loops.every("judging canaries", judgeMs, this.refresh);
  }

  rolloutOf(capability: string): Rollout | undefined {
    const found = this.#canaryOf(capability);
    return found && this.#rollouts.get(found.key);
  }

  observe(observation: Observation): void {
    if (this.#canaryOf(observation.capability)) this.#add(observation, scoreOf(observation));
  }

  rate(observation: Observation, score: number): void {
    this.#add(observation, ratingOf(score));
  }

  #add({ capability, version, atRandom }: Observation, score: Score): void {
    const found = this.#canaryOf(capability);
    if (!found || !atRandom || this.#rollouts.get(found.key)?.rollback) return;
    const side = isOnTrial(found.canary, version) ? "canary" : "others";
    const unsent = this.#unsent.get(found.key) ?? noScores;
    this.#unsent.set(found.key, { ...unsent, [side]: withScore(unsent[side], score) });
  }

  #canaryOf(capability: string): Trial | undefined {
    const canary = this.#parts.roster.current.policies.of(capability)?.canary;
    if (!canary) return undefined;
    const key = this.#keys.get(canary) ?? keyOf(capability, canary);
    this.#keys.set(canary, key);
    return { capability, canary, key };
  }

  async #exchange(): Promise<void> {
    const { roster } = this.#parts;
    const { configVersion } = roster;
    const current = roster.current.policies.governed.flatMap((capability) => this.#canaryOf(capability) ?? []);
    const read = await Promise.all(
      current.map(async (each) => [each.key, await this.#judge(each, configVersion)] as const),
    );
    this.#rollouts = new Map(read);
    if (this.#tidiedFor !== configVersion) await this.#removeEnded(configVersion);
  }

  /** The store lists them, since no replica that knew of one may be left. A later version's may be unknown here. */
  async #removeEnded(configVersion: number): Promise<void> {
    const { reader, committer } = this.#parts;
    const hasEnded = (key: string): boolean => !this.#rollouts.has(key);
    for (const key of [...this.#unsent.keys()].filter(hasEnded)) this.#unsent.delete(key);
    const limit = this.#rollouts.size + removalPage;
    const listed = await reader.range({ index: keys.rollouts, max: configVersion - 1, limit });
    const ended = listed.map(({ member }) => member).filter(hasEnded);
    const writes: Write[] = [
      { op: "delete", keys: ended },
      { op: "remove", index: keys.rollouts, members: ended },
    ];
    if (ended.length > 0) await committer.commit({ guards: [], writes });
    if (listed.length < limit) this.#tidiedFor = configVersion;
  }

  async #judge(trial: Trial, configVersion: number): Promise<Rollout> {
    const { capability, canary, key } = trial;
    const { reader, committer } = this.#parts;
    const news = this.#unsent.get(key);
    this.#unsent.delete(key);
    for (;;) {
      const stored = await reader.record(key);
      const earlier: Rollout = stored ? JSON.parse(stored.value) : { v: rolloutFormat, ...noScores };
      checkFormat(`the canary of ${quote(capability)}`, earlier.v, rolloutFormat);
      const failedProbe = earlier.rollback ? undefined : this.#failedProbeOf(trial);
      if (earlier.rollback || !(news ?? failedProbe)) return earlier;
      const added = (side: keyof Scores): Score => withScore(earlier[side], (news ?? noScores)[side]);
      const scores = { canary: added("canary"), others: added("others") };
      const because = failedProbe ?? shortfallOf(scores, canary);
      const at = this.#scope.store.now();
      const rollback = because ? { capability, version: canary.version, because, at } : undefined;
      const rollout: Rollout = { v: rolloutFormat, ...scores, rollback };
      const version = stored?.version ?? 0;
      const writes: Write[] = [
        { op: "put", key, version: version + 1, value: JSON.stringify(rollout) },
        { op: "add", index: keys.rollouts, member: key, score: configVersion },
      ];
      const timer = rollback && `${rollbackTimer}:${JSON.stringify(rollback)}`;
      if (timer) writes.push({ op: "add", index: keys.timers, member: timer, score: at });
      if ((await committer.commit({ guards: [{ on: "version", key, version }], writes })).applied) return rollout;
    }
  }

  /** One that every version fails says nothing against the new one. */
  #failedProbeOf({ capability, canary }: Trial): string | undefined {
    const { roster, profiles } = this.#parts;
    const results = roster.current.match({ capability }).known.flatMap(({ offering, members }) => {
      const probes = members.length > 0 ? (profiles.of(offering)?.probes ?? []) : [];
      return probes.map(({ probe, passed }) => ({ probe, passed, own: isOnTrial(canary, offering.version) }));
    });
    const passedByOthers = new Set(results.filter(({ own, passed }) => !own && passed).map(({ probe }) => probe));
    const failed = results.find(({ own, passed, probe }) => own && !passed && passedByOthers.has(probe));
    return failed && `it fails the probe ${quote(failed.probe)}, which another version passes`;
  }
}
