import { hasReason, ReachError } from "@agent-reach/protocol";
import { LeaseService } from "@agent-reach/protocol/lease";
import type { AgentCard } from "@agent-reach/protocol/registry";
import type { Card } from "../fleet/card.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Scope } from "../scope.ts";
import type { Attachment } from "./attachment.ts";
import type { Attachments } from "./attachments.ts";
import type { Epochs } from "./epochs.ts";
import { restFor } from "./rest.ts";

export interface Registration {
  instanceId: string;
  epoch: number;
  card: AgentCard | undefined;
  host: string;
  pid: number;
  draining: boolean;
}

interface Parts {
  roster: RosterFollower;
  attachments: Attachments;
  epochs: Epochs;
}

interface Renewed {
  at: number;
  silentMs: number;
  active: number;
  draining: boolean;
  restEndsAt: number;
}

const tickMs = 250;
/** How often a count of slots is reported while it only varies; turning busy, idle or draining is reported at once. */
const loadReportMs = 1000;
/** In one call. In a fleet that turns busy and idle faster, the rest wait, at the longest for their lease's renewal. */
const maxLoadReports = 50;
/** Of a heartbeat's interval. It is under the whole, so that an answer which comes a little early is still passed on. */
const renewAfterShare = 0.8;

/** Keeps the registry informed of the instances that are attached here, and lets the idle ones of a large fleet rest. */
export class Leases {
  readonly #scope: Scope;
  readonly #parts: Parts;
  readonly #renewed = new WeakMap<Attachment, Renewed>();
  readonly #woken: Attachment[] = [];
  #lastCall = Promise.resolve();

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  start(): void {
    const { loops, limits } = this.#scope;
    loops.every("renewing leases", Math.min(tickMs, limits.heartbeatMs / 2), () =>
      this.#inTurn(() => this.#renewAll()),
    );
  }

  /** Gives the card as the registry completed it. By then any replica that asks the registry finds the instance. */
  async register(registration: Registration): Promise<Card> {
    const { registry, replica, callOptions } = this.#scope;
    const request = { ...registration, epoch: BigInt(registration.epoch), routerId: replica };
    const superseded = (): ReachError =>
      new ReachError("UNAVAILABLE", `instance ${registration.instanceId} has a newer stream; attach again`);
    try {
      await registry.unary(LeaseService.method.register, request, callOptions);
    } catch (error) {
      throw hasReason(error, "VERSION_CONFLICT") ? superseded() : error;
    }
    const member = (await this.#parts.roster.refresh()).members.get(registration.instanceId);
    if (member?.router !== replica) throw superseded();
    return member.card;
  }

  async deregister(instanceId: string, epoch: number): Promise<void> {
    const { registry, callOptions } = this.#scope;
    await registry.unary(LeaseService.method.deregister, { instanceId, epoch: BigInt(epoch) }, callOptions);
  }

  #dueOf(attachments: Iterable<Attachment>, now: number): Attachment[] {
    const due: Attachment[] = [];
    const changed: { attachment: Attachment; at: number }[] = [];
    for (const attachment of attachments) {
      const last = this.#renewed.get(attachment);
      if (!last || this.#needsRenewal(attachment, last, now)) due.push(attachment);
      else if (hasOtherLoad(attachment, last, now)) changed.push({ attachment, at: last.at });
    }
    changed.sort((a, b) => a.at - b.at);
    return due.concat(changed.slice(0, maxLoadReports).map(({ attachment }) => attachment));
  }

  #needsRenewal({ link, registration }: Attachment, last: Renewed, now: number): boolean {
    if (last.draining !== registration.draining || last.restEndsAt > link.restEndsAt) return true;
    const sinceMs = now - last.at;
    return sinceMs + last.silentMs >= renewAfterShare * this.#scope.limits.heartbeatMs && link.unheardMs < sinceMs;
  }

  /** One call at a time, so that a rest's ending cannot overtake its granting. */
  #inTurn(renew: () => Promise<void>): Promise<void> {
    const done = this.#lastCall.then(renew);
    this.#lastCall = done.catch(() => {});
    return done;
  }

  #renewAll(): Promise<void> {
    const { attachments, roster } = this.#parts;
    for (const { id, link } of attachments.all()) {
      // A lease that the registry has lost would otherwise stay lost until the rest is over.
      if (link.resting && !roster.current.members.has(id)) link.wake();
    }
    return this.#renew(attachments.all());
  }

  /** Should this replica die before the registry hears of it, the instance's tasks would wait out the rest. */
  #reportWoken(attachment: Attachment): void {
    if (this.#woken.push(attachment) > 1) return;
    // If the call fails, the instances stay due, and the loop both tries again and reports it.
    this.#inTurn(() => this.#renew(new Set(this.#woken.splice(0)))).catch(() => {});
  }

  #restFor({ obeysRests, link, idleMs }: Attachment): number {
    if (!obeysRests || !link.responsive) return 0;
    return restFor(idleMs, this.#parts.roster.current.members.size, this.#scope.limits);
  }

  #reportOf(attachment: Attachment, at: number): Renewed {
    const { link, registration, attempts } = attachment;
    const restMs = this.#restFor(attachment);
    const restEndsAt = restMs > 0 ? at + restMs : link.restEndsAt;
    return {
      at,
      silentMs: Math.round(link.unheardMs),
      active: attempts.busy,
      draining: registration.draining,
      restEndsAt,
    };
  }

  async #renew(attachments: Iterable<Attachment>): Promise<void> {
    const { registry, callOptions } = this.#scope;
    const at = performance.now();
    const due = this.#dueOf(attachments, at).map((attachment) => ({
      attachment,
      report: this.#reportOf(attachment, at),
    }));
    if (due.length === 0) return;
    const renewals = due.map(({ attachment: { id, registration, vitals }, report }) => {
      const { silentMs, active, draining, restEndsAt } = report;
      const restMs = Math.max(0, Math.ceil(restEndsAt - at + silentMs));
      return { instanceId: id, epoch: BigInt(registration.epoch), silentMs, active, draining, vitals, restMs };
    });
    const { lapsedInstanceIds } = await registry.unary(LeaseService.method.renew, { renewals }, callOptions);
    const lapsed = new Set(lapsedInstanceIds);
    await Promise.all(
      due.map(async ({ attachment, report }) => {
        if (lapsed.has(attachment.id)) return this.#recover(attachment);
        this.#renewed.set(attachment, report);
        if (report.restEndsAt > Math.max(at, attachment.link.restEndsAt))
          this.#beginRest(attachment, report.restEndsAt);
      }),
    );
  }

  /** A rest begins only once the registry has stored it, so whatever then fails, nobody is given up for taking it. */
  #beginRest(attachment: Attachment, endsAt: number): void {
    const woken = (): void => this.#reportWoken(attachment);
    if (attachment.idleMs >= this.#scope.limits.restAfterMs) attachment.link.rest(endsAt, woken);
    else woken();
  }

  /** The registry has no lease for an instance that is attached here. The store says which of them is right. */
  async #recover(attachment: Attachment): Promise<void> {
    const { epoch } = await this.#parts.epochs.read(attachment.id);
    if (epoch !== attachment.registration.epoch) attachment.supersede();
    else if (attachment.link.open) attachment.useCard(await this.register(attachment.registration));
  }
}

function hasOtherLoad({ attempts: { busy } }: Attachment, last: Renewed, now: number): boolean {
  return busy !== last.active && (busy === 0 || last.active === 0 || now - last.at >= loadReportMs);
}
