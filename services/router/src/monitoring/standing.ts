import { allResidents, isBuiltIn, pause } from "@agent-reach/protocol";
import { type QueueStatus, QueueStatusSchema } from "@agent-reach/protocol/monitor";
import { sharedRun } from "@agent-reach/service-kit";
import { create } from "@bufbuild/protobuf";
import type { Controls } from "../controls/controls.ts";
import type { Loads } from "../dispatch/loads.ts";
import type { Card } from "../fleet/card.ts";
import type { Roster } from "../fleet/roster.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import { keys } from "../keys.ts";
import type { Reader } from "../ledger/reader.ts";
import { capabilitiesInUse } from "../patrol/capabilities.ts";
import { breakerStatusOf, breakersOnTrial } from "../rules/breaker/status.ts";
import type { Scope } from "../scope.ts";
import { countQueues, type QueueCounts } from "./queue-counts.ts";

interface Parts {
  reader: Reader;
  roster: RosterFollower;
  controls: Controls;
  loads: Loads;
}

/** Of instances that are not draining. */
export interface Capacity {
  instances: number;
  slots: number;
  busySlots: number;
}

/** Any replica gives the same. The capacity counts each instance once, which the sum over `queues` does not. */
export interface NamespaceStanding extends Capacity {
  /** By name. */
  queues: QueueStatus[];
  /** Those that wait to be replayed or dropped. */
  deadLetters: number;
}

/** A count of more capabilities and queues than this serves every caller for a while. A smaller one is made anew. */
const cheapCount = 500;
const sharedMs = 1000;
/** After this the registry's last word will do. */
const registryPatienceMs = 250;

/** How a namespace stands just now. Pauses, breakers and instances are never older than the call. */
export class Standing {
  readonly #scope: Scope;
  readonly #parts: Parts;
  #shared: { counts: Map<string, QueueCounts>; until: number } | undefined;
  /** Callers share the result, and so must not change it. */
  readonly read: () => Promise<NamespaceStanding> = sharedRun(() => this.#read(undefined));

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  /** Undefined if it is not registered, and has neither a policy nor unfinished tasks. */
  async of(capability: string): Promise<QueueStatus | undefined> {
    return (await this.#read(capability)).queues[0];
  }

  async #read(only: string | undefined): Promise<NamespaceStanding> {
    const { reader, controls: follower } = this.#parts;
    const [roster, controls, deadLetters] = await Promise.all([
      this.#roster(),
      follower.refresh(),
      reader.size(keys.deadLetters),
    ]);
    const governed = new Set(roster.policies.governed);
    const names = (only === undefined ? await this.#capabilities(roster) : [only]).filter((name) => !isBuiltIn(name));
    const [counts, onTrial] = await Promise.all([
      only === undefined ? this.#count(names) : countQueues(reader, names),
      breakersOnTrial(reader, controls),
    ]);
    const { whole, byCapability } = capacitiesOf(roster, this.#parts.loads);
    const now = this.#scope.store.now();
    const queues = names.flatMap((capability) => {
      const { unfinished = 0, queued = 0, first } = counts.get(capability) ?? {};
      const isOffered = roster.knows(capability) && !roster.retiredFrom(capability);
      if (!isOffered && !governed.has(capability) && unfinished === 0) return [];
      const { instances = 0, slots = 0, busySlots = 0 } = byCapability.get(capability) ?? {};
      return create(QueueStatusSchema, {
        capability,
        unfinished: BigInt(unfinished),
        queued: BigInt(queued),
        oldestMs: BigInt(first ? Math.max(0, now - first.queuedAt) : 0),
        oldestTaskId: first?.id ?? "",
        instances,
        slots: BigInt(slots),
        busySlots: BigInt(busySlots),
        paused: controls.pauses.holding(capability).length > 0,
        breaker:
          roster.policies.of(capability)?.breaker && breakerStatusOf(capability, { roster, controls, onTrial, now }),
      });
    });
    return { ...whole, queues, deadLetters };
  }

  async #roster(): Promise<Roster> {
    const { roster } = this.#parts;
    const answered = new AbortController();
    await Promise.race([roster.tryRefresh(), pause(registryPatienceMs, answered.signal)]).finally(() =>
      answered.abort(),
    );
    return roster.view();
  }

  async #capabilities(roster: Roster): Promise<string[]> {
    const ofResidents = allResidents.map(({ ownCapability }) => ownCapability);
    return [
      ...new Set([...(await capabilitiesInUse(this.#parts)), ...roster.policies.governed, ...ofResidents]),
    ].sort();
  }

  async #count(names: readonly string[]): Promise<Map<string, QueueCounts>> {
    if (this.#shared && performance.now() < this.#shared.until) return this.#shared.counts;
    const counts = await countQueues(this.#parts.reader, names);
    const cost = [...counts.values()].reduce((sum, { queues }) => sum + 1 + queues, 0);
    this.#shared = cost > cheapCount ? { counts, until: performance.now() + sharedMs } : undefined;
    return counts;
  }
}

/** It goes by card, so a fleet whose every instance offers every capability costs their sum and not their product. */
function capacitiesOf(roster: Roster, loads: Loads): { whole: Capacity; byCapability: Map<string, Capacity> } {
  const byCard = new Map<Card, Capacity>();
  for (const member of roster.members.values()) {
    if (member.draining) continue;
    const slots = member.card.concurrency;
    const own = { instances: 1, slots, busySlots: Math.min(slots, loads.of(member).active) };
    byCard.set(member.card, plus(own, byCard.get(member.card)));
  }
  let whole: Capacity = { instances: 0, slots: 0, busySlots: 0 };
  const byCapability = new Map<string, Capacity>();
  for (const [card, capacity] of byCard) {
    whole = plus(capacity, whole);
    for (const name of card.offerings.keys()) byCapability.set(name, plus(capacity, byCapability.get(name)));
  }
  return { whole, byCapability };
}

function plus(a: Capacity, b: Capacity | undefined): Capacity {
  if (!b) return a;
  return { instances: a.instances + b.instances, slots: a.slots + b.slots, busySlots: a.busySlots + b.busySlots };
}
