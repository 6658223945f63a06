import type { Policies } from "@agent-reach/config/policies";
import { splitBatch } from "@agent-reach/protocol";
import { type Evidence, EvidenceSchema, EvidenceService, type Profile } from "@agent-reach/protocol/profile";
import { sharedRun } from "@agent-reach/service-kit";
import { create } from "@bufbuild/protobuf";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Scope } from "../scope.ts";
import type { Observation } from "./observation.ts";

type Performer = Pick<Observation, "capability" | "agent" | "agentVersion">;

const exchangeMs = 1000;
/** Profiles fade, and probes' results expire, with no change that a reader would be told of. */
const rereadMs = 30_000;
/** With names of the greatest length, this many fit in a message. */
const perRequest = 1000;
/** Each is a row for the registry to rewrite. Past this many in an exchange they take turns, and their sums grow meanwhile. */
const usualSums = 50;
/** Within so many exchanges each has its turn. */
const maxTurns = 20;

const idOf = ({ capability, agent, agentVersion }: Performer): string => `${capability}\n${agent}\n${agentVersion}`;

/** Sends the registry what this replica has seen, and keeps the profiles of the capabilities that have a strategy or a canary. */
export class Profiles {
  /** Gives a view no older than this call. */
  readonly refresh: () => Promise<void> = sharedRun(() => this.#read());
  readonly #scope: Scope;
  readonly #roster: RosterFollower;
  readonly #unsent = new Map<string, Evidence>();
  #known = new Map<string, Profile>();
  #last: { policies: unknown; asOfMs: bigint; wholeAt: number } | undefined;

  constructor(scope: Scope, { roster }: { roster: RosterFollower }) {
    this.#scope = scope;
    this.#roster = roster;
  }

  start(): void {
    this.#scope.loops.every("exchanging profiles", exchangeMs, async () => {
      await this.#send();
      await this.refresh();
    });
  }

  of(performer: Performer): Profile | undefined {
    const profile = this.#known.get(idOf(performer));
    const lapsed = profile?.probes.some(({ expiresAtMs }) => expiresAtMs < this.#scope.store.now());
    if (lapsed && this.#last) this.#last.wholeAt = 0;
    return profile;
  }

  observe(observation: Observation): void {
    const { capability, agent, agentVersion, upstream = "", verdict, latencyMs, cost } = observation;
    if (verdict === "refused") return;
    const id = upstream ? `${idOf(observation)}\n${upstream}` : idOf(observation);
    let sums = this.#unsent.get(id);
    if (!sums) {
      sums = create(EvidenceSchema, { performer: { capability, agent, agentVersion }, upstreamAgent: upstream });
      this.#unsent.set(id, sums);
    }
    sums.attempts++;
    sums.successes += Number(verdict === "succeeded");
    sums.timed += Number(latencyMs !== undefined);
    sums.latencyMs += latencyMs ?? 0;
    sums.cost += cost;
  }

  /** What fails to arrive is dropped: it would count twice if it had arrived after all, and it is only a sample. */
  async #send(): Promise<void> {
    const { registry, callOptions } = this.#scope;
    const { policies } = this.#roster.current;
    const room = Math.max(usualSums, this.#unsent.size / maxTurns);
    // Those that routing reads do not wait.
    const due = [...this.#unsent].filter(
      ([, { performer }], at) => at < room || isRouted(policies, performer?.capability ?? ""),
    );
    for (const [id] of due) this.#unsent.delete(id);
    for (const evidence of splitBatch(
      due.map(([, sums]) => sums),
      () => 1,
      perRequest,
    )) {
      await registry.unary(EvidenceService.method.addEvidence, { evidence }, callOptions);
    }
  }

  async #read(): Promise<void> {
    const { registry, callOptions, store } = this.#scope;
    const { policies } = this.#roster.current;
    const last =
      this.#last?.policies === policies && store.now() - this.#last.wholeAt < rereadMs ? this.#last : undefined;
    const known = last ? this.#known : new Map<string, Profile>();
    const wanted = policies.governed.filter((name) => isRouted(policies, name));
    let asOfMs: bigint | undefined;
    for (const capabilities of splitBatch(wanted, () => 1, perRequest)) {
      let pageToken = "";
      do {
        const request = { capabilities, sinceMs: last?.asOfMs, pageToken };
        const page = await registry.unary(EvidenceService.method.readProfiles, request, callOptions);
        for (const profile of page.profiles) if (profile.performer) known.set(idOf(profile.performer), profile);
        asOfMs ??= page.asOfMs;
        pageToken = page.nextPageToken;
      } while (pageToken);
    }
    this.#known = known;
    this.#last = { policies, asOfMs: asOfMs ?? 0n, wholeAt: last?.wholeAt ?? store.now() };
  }
}

function isRouted(policies: Policies, capability: string): boolean {
  const policy = policies.of(capability);
  return (policy?.strategy ?? policy?.canary) !== undefined;
}
