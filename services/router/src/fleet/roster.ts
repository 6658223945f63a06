import { noPolicies, type Policies } from "@agent-reach/config/policies";
import { type Resident, residentNamed, residents } from "@agent-reach/protocol";
import { type Demand, queueIdOf } from "../task/selector.ts";
import { type Card, type Offering, selects } from "./card.ts";

export interface Member {
  instance: string;
  /** The replica that holds its stream. */
  router: string;
  card: Card;
  draining: boolean;
}

/** An instance that may take from a queue, and what it would run. */
export interface Seat {
  member: Member;
  offering: Offering;
}

export interface Match {
  /** Known offerings that the selector lets through, newest first. */
  known: readonly Known[];
  seats: readonly Seat[];
  /** The replica that holds every seat, if one does. */
  soleHolder: string | undefined;
}

interface Known {
  offering: Offering;
  members: readonly Member[];
  lastSeenAt: number;
}

const maxCachedMatches = 20_000;

const isResidents = ({ offering }: Known): boolean => residentNamed(offering.agent) !== undefined;

/** The registry's view at one revision. Instances are matched to queues, never to tasks, so each match is made once. */
export class Roster {
  readonly members: ReadonlyMap<string, Member>;
  readonly policies: Policies;
  readonly #byCapability = new Map<string, Known[]>();
  readonly #matches = new Map<string, Match>();

  constructor(
    cards: readonly { card: Card; lastSeenAt: number }[] = [],
    members: readonly Member[] = [],
    policies = noPolicies,
  ) {
    this.policies = policies;
    this.members = new Map(members.map((member) => [member.instance, member]));
    const membersByCard = new Map<Card, Member[]>(cards.map(({ card }) => [card, []]));
    for (const member of members) membersByCard.get(member.card)?.push(member);
    for (const { card, lastSeenAt } of cards) {
      for (const offering of card.offerings.values()) {
        const known = this.#byCapability.get(offering.capability) ?? [];
        known.push({ offering, members: membersByCard.get(card) ?? [], lastSeenAt });
        this.#byCapability.set(offering.capability, known);
      }
    }
  }

  knows(capability: string): boolean {
    return this.#byCapability.has(capability);
  }

  /** Who serves it, if the configuration declares it. */
  residentOf(capability: string): Resident | undefined {
    if (this.policies.workflows.has(capability)) return residents.orchestrator;
    return this.policies.actions.has(capability) ? residents.bridge : undefined;
  }

  /** If it is known only as a workflow or an action that was removed: who offers it for its last tasks. */
  retiredFrom(capability: string): Resident | undefined {
    const known = this.#byCapability.get(capability);
    if (!known?.every(isResidents) || this.residentOf(capability)) return undefined;
    return residentNamed(known[0]?.offering.agent ?? "");
  }

  capabilities(): Iterable<string> {
    return this.#byCapability.keys();
  }

  match(demand: Demand, queueId: string = queueIdOf(demand)): Match {
    let match = this.#matches.get(queueId);
    if (!match) {
      if (this.#matches.size >= maxCachedMatches) this.#matches.clear();
      match = this.#find(demand);
      this.#matches.set(queueId, match);
    }
    return match;
  }

  /**
   * The offerings whose schemas decide on an input, newest first: those that are live or were seen `since`, or else
   * all. A version that is long gone thus cannot make a bad input wait for it, and one that is restarting still counts.
   */
  judgesOf(demand: Demand, since: number): Offering[] {
    const { known: all } = this.match(demand);
    // Of a resident's cards only the declared one has schemas, and it counts whether or not any is live.
    if (this.residentOf(demand.capability) && all.some(isResidents)) {
      return all.filter((entry) => isResidents(entry) && entry.offering.input).map(({ offering }) => offering);
    }
    const [only] = all;
    if (all.length === 1 && only && !isResidents(only)) return [only.offering];
    const known = all.filter((entry) => !isResidents(entry));
    const recent = known.filter(({ members, lastSeenAt }) => members.length > 0 || lastSeenAt >= since);
    return (recent.length > 0 ? recent : known).map(({ offering }) => offering);
  }

  /** The agent's offering that best describes a capability. It is offline if none is live or was seen `since`. */
  faceOf(capability: string, since: number): { offering: Offering; offline: boolean } | undefined {
    const known = this.match({ capability }).known.filter((entry) => !isResidents(entry));
    const present = known.find(({ members }) => members.length > 0) ?? known.find((entry) => entry.lastSeenAt >= since);
    const face = present ?? known[0];
    return face && { offering: face.offering, offline: !present };
  }

  #find({ capability, selector }: Demand): Match {
    let known = (this.#byCapability.get(capability) ?? []).filter(({ offering }) => selects(selector, offering));
    if (selector?.instance !== undefined) {
      const member = this.members.get(selector.instance);
      known = known
        .filter(({ offering }) => offering === member?.card.offerings.get(capability))
        .map((entry) => ({ ...entry, members: member ? [member] : [] }));
    }
    known.sort((a, b) => b.offering.semver.compare(a.offering.semver));
    const seats = known.flatMap(({ offering, members }) =>
      members
        .filter(({ instance, draining }) => !draining && !selector?.declinedBy?.includes(instance))
        .map((member) => ({ member, offering })),
    );
    const holder = seats[0]?.member.router;
    return { known, seats, soleHolder: seats.every(({ member }) => member.router === holder) ? holder : undefined };
  }
}
