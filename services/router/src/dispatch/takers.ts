import { priorities } from "@agent-reach/protocol";
import type { Guard, Meter } from "@agent-reach/store";
import type { Attachment } from "../agents/attachment.ts";
import type { Attachments } from "../agents/attachments.ts";
import type { Controls } from "../controls/controls.ts";
import type { Offering } from "../fleet/card.ts";
import type { Roster } from "../fleet/roster.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import { keys } from "../keys.ts";
import { rules } from "../rules/all.ts";
import { formatHolder } from "../task/record.ts";
import { type Demand, demandOf } from "../task/selector.ts";
import { Backlog } from "./backlog.ts";
import { Crew } from "./crew.ts";
import type { Contender } from "./line.ts";
import { Throttle } from "./throttle.ts";

/** An instance here that may take from a queue, and on what terms. */
export interface Taker {
  instance: string;
  offering: Offering;
  load: Attachment;
  holder: string;
  /** The instance is still held here, and the pauses are still those that let it through. */
  guards: [fence: Guard, pauses: Guard];
  meters: Meter[];
  /** One for each meter. */
  throttles: Throttle<Queue>[];
}

/** The takers that a contest keeps from a queue's tasks. */
export interface Holds {
  takers: Set<Taker>;
  /** Those that a freed slot may let in. */
  tooBusy: Attachment[];
  /** When to look how long its first task has waited. */
  forMs: number;
}

/** A queue as this replica sees it. */
export class Queue implements Contender {
  readonly id: string;
  readonly demand: Demand;
  readonly level: number;
  readonly backlog = new Backlog();
  passed = 0;
  /** Another replica chose this one for a task, and has told nobody else. */
  offered = false;
  unserved = false;
  /** Since the last sweep. */
  woken = false;
  held: Holds | undefined;
  /** While its last contest let no instance here in: when that was, and among whom. */
  barred: { at: number; takers: readonly Taker[]; roster: Roster } | undefined;
  /** When `takers` was found. */
  generation = -1;
  #takers: Taker[] = [];
  #crew: Crew | undefined;

  constructor(id: string) {
    this.id = id;
    this.demand = demandOf(id);
    this.level = priorities.indexOf(this.demand.priority ?? "normal");
  }

  /** As `Takers.of` last found them. */
  get takers(): Taker[] {
    return this.#takers;
  }

  set takers(takers: Taker[]) {
    this.#takers = takers;
    this.#crew = undefined;
  }

  get crew(): Crew {
    this.#crew ??= new Crew(this.#takers);
    return this.#crew;
  }
}

export interface TakersParts {
  attachments: Attachments;
  roster: RosterFollower;
  controls: Controls;
}

/** Finds each queue's takers, once for as long as the instances, the policies and the pauses stay the same. */
export class Takers {
  readonly #parts: TakersParts;
  readonly #opened: (throttle: Throttle<Queue>) => void;
  /** By their meter's index, and then its member. */
  readonly #throttles = new Map<string, Map<string, Throttle<Queue>>>();
  /** Takers that have no throttle to go stale, so that an instance which comes or goes has no other's made anew. */
  #unmetered = new WeakMap<Attachment, WeakMap<Offering, Taker>>();
  #generation = 0;
  #basis: unknown[] = [];

  constructor(parts: TakersParts, opened: (throttle: Throttle<Queue>) => void) {
    this.#parts = parts;
    this.#opened = opened;
  }

  of(queue: Queue): Taker[] {
    const { attachments, roster, controls } = this.#parts;
    const [generation, policies, pauses] = this.#basis;
    const termsChanged = policies !== roster.current.policies || pauses !== controls.current.pauses;
    if (termsChanged) this.#unmetered = new WeakMap();
    if (termsChanged || generation !== attachments.generation) {
      this.#basis = [attachments.generation, roster.current.policies, controls.current.pauses];
      this.#generation++;
      this.#forgetIdleThrottles();
    }
    if (queue.generation !== this.#generation) {
      queue.takers = attachments.matching(queue.demand).flatMap(({ offering, load }) => this.#takerOf(offering, load));
      queue.generation = this.#generation;
    }
    return queue.takers;
  }

  /** The meters on this index, or all of them, may allow more. */
  room(index?: string): void {
    for (const throttles of index === undefined ? this.#throttles.values() : [this.#throttles.get(index)]) {
      for (const throttle of throttles?.values() ?? []) throttle.hasRoom();
    }
  }

  #takerOf(offering: Offering, load: Attachment): Taker | [] {
    const known = this.#unmetered.get(load)?.get(offering);
    if (known) return known;
    const { capability, agent, version, agentVersion } = offering;
    const { pauses } = this.#parts.controls.current;
    const taking = {
      capability,
      agent,
      instance: load.id,
      pauses,
      policy: this.#parts.roster.current.policies.of(capability),
    };
    const restraints = rules.restrain.flatMap((restrain) => restrain(taking));
    const meters = restraints.flatMap(({ meter }) => meter ?? []);
    if (meters.length < restraints.length) return [];
    const indexesOf = (kind: Meter["kind"]): string[] | undefined => {
      const indexes = meters.filter((meter) => meter.kind === kind).map(({ index }) => index);
      return indexes.length > 0 ? indexes : undefined;
    };
    const holder = formatHolder({
      instance: load.id,
      agent,
      version,
      agentVersion: agentVersion === version ? undefined : agentVersion,
      idempotent: offering.idempotent || undefined,
      places: indexesOf("places"),
      windows: indexesOf("window"),
    });
    const unpaused: Guard = { on: "version", key: keys.pauses, version: pauses.version };
    const throttles = meters.map((meter) => this.#throttleOf(meter));
    const taker: Taker = {
      instance: load.id,
      offering,
      load,
      holder,
      guards: [load.fence, unpaused],
      meters,
      throttles,
    };
    if (meters.length === 0)
      this.#unmetered.set(load, (this.#unmetered.get(load) ?? new WeakMap()).set(offering, taker));
    return taker;
  }

  #throttleOf(meter: Meter): Throttle<Queue> {
    const throttles = this.#throttles.get(meter.index) ?? new Map<string, Throttle<Queue>>();
    const member = meter.kind === "bar" ? meter.member : "";
    const throttle: Throttle<Queue> = throttles.get(member) ?? new Throttle(() => this.#opened(throttle));
    this.#throttles.set(meter.index, throttles.set(member, throttle));
    return throttle;
  }

  #forgetIdleThrottles(): void {
    for (const [index, throttles] of this.#throttles) {
      for (const [member, { idle }] of throttles) if (idle) throttles.delete(member);
      if (throttles.size === 0) this.#throttles.delete(index);
    }
  }
}
