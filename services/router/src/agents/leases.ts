import { hasReason, ReachError } from "@agent-reach/protocol";
import { LeaseService } from "@agent-reach/protocol/lease";
import type { AgentCard } from "@agent-reach/protocol/registry";
import type { Card } from "../fleet/card.ts";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { Scope } from "../scope.ts";
import type { Attachment } from "./attachment.ts";
import type { Attachments } from "./attachments.ts";
import type { Epochs } from "./epochs.ts";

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
}

const tickMs = 250;
/** How often a count of slots is reported while it only varies; turning busy, idle or draining is reported at once. */
const loadReportMs = 1000;

/** Keeps the registry informed of the instances that are attached here. */
export class Leases {
  readonly #scope: Scope;
  readonly #parts: Parts;
  readonly #renewed = new WeakMap<Attachment, Renewed>();

  constructor(scope: Scope, parts: Parts) {
    this.#scope = scope;
    this.#parts = parts;
  }

  start(): void {
    const { loops, limits } = this.#scope;
    loops.every("renewing leases", Math.min(tickMs, limits.heartbeatMs / 2), () => this.#renew());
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

  #isDue(attachment: Attachment, now: number): boolean {
    const last = this.#renewed.get(attachment);
    if (!last || last.draining !== attachment.registration.draining) return true;
    const sinceMs = now - last.at;
    const active = attachment.attempts.busy;
    if (active !== last.active && (active === 0 || last.active === 0 || sinceMs >= loadReportMs)) return true;
    const heardSince = attachment.silentMs < sinceMs;
    return heardSince && sinceMs + last.silentMs >= this.#scope.limits.heartbeatMs / 2;
  }

  async #renew(): Promise<void> {
    const { registry, callOptions } = this.#scope;
    const at = performance.now();
    const due = [...this.#parts.attachments.all()]
      .filter((attachment) => this.#isDue(attachment, at))
      .map((attachment) => {
        const { instanceId, epoch, draining } = attachment.registration;
        const silentMs = Math.round(attachment.silentMs);
        const { vitals, attempts } = attachment;
        return { attachment, instanceId, epoch: BigInt(epoch), draining, silentMs, active: attempts.busy, vitals };
      });
    if (due.length === 0) return;
    const { lapsedInstanceIds } = await registry.unary(LeaseService.method.renew, { renewals: due }, callOptions);
    const lapsed = new Set(lapsedInstanceIds);
    await Promise.all(
      due.map(async ({ attachment, silentMs, active, draining }) => {
        if (lapsed.has(attachment.id)) await this.#recover(attachment);
        else this.#renewed.set(attachment, { at, silentMs, active, draining });
      }),
    );
  }

  /** The registry has no lease for an instance that is attached here. The store says which of them is right. */
  async #recover(attachment: Attachment): Promise<void> {
    const { epoch } = await this.#parts.epochs.read(attachment.id);
    if (epoch !== attachment.registration.epoch) attachment.supersede();
    else if (attachment.link.open) attachment.useCard(await this.register(attachment.registration));
  }
}
