import { fromFailure, type Principal, quote, ReachError, toFailure } from "@agent-reach/protocol";
import type { AttachRequest } from "@agent-reach/protocol/agent";
import type { AgentCard } from "@agent-reach/protocol/registry";
import type { Guard } from "@agent-reach/store";
import { checkCard } from "../access/card-rights.ts";
import type { Dispatcher } from "../dispatch/dispatcher.ts";
import type { Card } from "../fleet/card.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Reader } from "../ledger/reader.ts";
import type { Post } from "../mail/post.ts";
import type { TaskCounter } from "../monitoring/task-counter.ts";
import type { Load } from "../routing/candidate.ts";
import type { Scope } from "../scope.ts";
import type { Attachments } from "./attachments.ts";
import { Attempts, type Owner } from "./attempts.ts";
import { epochGuard } from "./epochs.ts";
import type { Leases, Registration } from "./leases.ts";
import { type AgentLink, Outbox } from "./outbox.ts";
import { type Vitals, vitalsOf } from "./vitals.ts";

export interface AttachmentParts {
  ledger: Ledger;
  reader: Reader;
  dispatcher: Dispatcher;
  attachments: Attachments;
  leases: Leases;
  roster: RosterFollower;
  counter: TaskCounter;
  post: Post;
}

/** One instance's stream, held under one epoch. Only this replica counts its slots and claims work for it. */
export class Attachment implements Load, Owner {
  readonly id: string;
  readonly fence: Guard;
  readonly link: AgentLink;
  readonly outbox: Outbox;
  readonly attempts: Attempts;
  registration: Registration;
  card: Card;
  /** Slots that takes in flight may fill. */
  reserved = 0;
  lastChosen = 0;
  awaitsStart = false;
  obeysRests = false;
  /** As it last reported them, if it has. */
  vitals: Vitals | undefined;
  readonly #scope: Scope;
  readonly #parts: AttachmentParts;
  readonly #principal: Principal;
  #drainUnconfirmed = false;

  constructor(
    scope: Scope,
    parts: AttachmentParts,
    { link, principal }: { link: AgentLink; principal: Principal },
    registration: Registration,
    card: Card,
  ) {
    this.#scope = scope;
    this.#parts = parts;
    this.#principal = principal;
    this.id = registration.instanceId;
    this.fence = epochGuard(this.id, registration.epoch);
    this.link = link;
    this.outbox = new Outbox(link);
    this.registration = registration;
    this.card = card;
    this.attempts = new Attempts(scope, parts, this);
  }

  get active(): number {
    return this.attempts.busy + this.attempts.lingering.slots + this.reserved;
  }

  get concurrency(): number {
    return this.card.concurrency;
  }

  get silentMs(): number {
    return this.link.silentMs;
  }

  /** For how long it has had nothing to do. Work of any kind ends with a frame to it. */
  get idleMs(): number {
    return this.active > 0 || this.attempts.size > 0 || this.registration.draining ? 0 : this.link.untoldMs;
  }

  get takesWork(): boolean {
    return !this.registration.draining && this.link.open && !this.link.congested;
  }

  receive(frame: AttachRequest): void {
    const { attempts } = this;
    if (frame.vitals) this.vitals = vitalsOf(frame.vitals);
    if (frame.card) this.#replaceCard(frame.card);
    for (const fence of frame.accepts) attempts.accept(fence);
    for (const suspension of frame.suspensions) attempts.suspend(suspension);
    for (const event of frame.events) attempts.emit(event);
    for (const fence of frame.stepped) attempts.noteStep(fence);
    for (const report of frame.usages) attempts.noteUsage(report);
    if (frame.lingering !== undefined) attempts.lingering.reported = frame.lingering;
    for (const result of frame.results) attempts.finish(result);
    if (frame.heartbeat) attempts.heartbeatAnswered();
    if (frame.drain) {
      this.registration = { ...this.registration, draining: true };
      this.#drainUnconfirmed = true;
    }
    // Any frame may have freed a slot, or ended a silence that kept work away.
    this.slotFreed();
  }

  unreserve(count: number): void {
    this.reserved -= count;
    // A task is at stake from its claim, which can be well ahead of its assignment.
    if (this.attempts.busy > 0) this.link.wake();
    this.slotFreed();
  }

  slotFreed(): void {
    this.#parts.dispatcher.free(this);
    if (this.#drainUnconfirmed && this.reserved === 0 && this.attempts.launcher.underWay.size === 0) {
      this.#drainUnconfirmed = false;
      this.outbox.confirmDrain();
    }
  }

  /** An operator's drain: it gets no more work, whether or not it obeys. */
  dismiss(): void {
    this.registration = { ...this.registration, draining: true };
    this.link.send({ leave: true });
  }

  supersede(): void {
    this.link.end(
      new ReachError("UNAVAILABLE", `instance ${this.id} was given up, or has a newer stream; attach again`),
    );
  }

  /** Starts to take from the queues that its card matches. */
  enlist(): void {
    const { attachments, dispatcher } = this.#parts;
    attachments.add(this);
    this.#scope.loops.run("looking for an instance's first work", dispatcher.sweep(this.card.offerings.keys()));
  }

  useCard(card: Card): void {
    if (!this.link.open) return;
    this.#parts.attachments.remove(this);
    this.card = card;
    this.enlist();
  }

  #replaceCard(message: AgentCard): void {
    const replace = async (): Promise<void> => {
      await checkCard(this.#parts, this.#principal, message);
      if (this.#principal.grant && message.name !== this.card.agent) {
        const rule = `instance ${this.id} is ${quote(this.card.agent)}'s for as long as it lives`;
        throw new ReachError("PERMISSION_DENIED", `${rule}; serve another agent from another instance`);
      }
      const card = await this.#parts.leases.register({ ...this.registration, card: message });
      this.registration = { ...this.registration, card: message };
      this.useCard(card);
      this.link.send({ cardReplaced: true });
    };
    this.link.holdFor(replace()).catch((error) => this.link.end(fromFailure(toFailure(error))));
  }
}
