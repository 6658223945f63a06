import { quote, ReachError } from "@agent-reach/protocol";
import type { Renewal } from "@agent-reach/protocol/lease";
import { InstanceStatus } from "@agent-reach/protocol/registry";

const instanceFormat = 1;

/** What the store holds of an instance. Times are the store's. */
export interface InstanceState {
  epoch: number;
  cardId: string;
  routerId: string;
  host: string;
  pid: number;
  draining: boolean;
  active: number;
  vitals?: { cpu: number; memory: number } | undefined;
  attachedAt: number;
  lastSeenAt: number;
  /** Until then it is silent by agreement with its router. */
  restEndsAt?: number | undefined;
  /** Set once it has no lease. */
  goneAt?: number;
}

export type Attachment = Pick<InstanceState, "epoch" | "cardId" | "routerId" | "host" | "pid" | "draining">;

export const encodeInstance = (state: InstanceState): string => JSON.stringify([instanceFormat, state]);

export function decodeInstance(text: string): InstanceState {
  const [format, state] = JSON.parse(text);
  if (format === instanceFormat) return state;
  throw new ReachError(
    "INTERNAL",
    `an instance is stored in format ${format}, and this registry reads format ${instanceFormat}; upgrade it`,
  );
}

export function isLive(state: InstanceState | undefined): state is InstanceState & { goneAt?: undefined } {
  return state !== undefined && state.goneAt === undefined;
}

/** When its lease begins to run. */
export function leaseStart({ lastSeenAt, restEndsAt = 0 }: InstanceState): number {
  return Math.max(lastSeenAt, restEndsAt);
}

export function statusOf({ goneAt, draining, active }: InstanceState): InstanceStatus {
  if (goneAt !== undefined) return InstanceStatus.GONE;
  if (draining) return InstanceStatus.DRAINING;
  return active > 0 ? InstanceStatus.BUSY : InstanceStatus.IDLE;
}

/** Differs whenever routers must hear of a change. */
export function routingOf(state: InstanceState | undefined): string {
  return isLive(state) ? `${state.cardId} ${state.draining} ${state.routerId}` : "";
}

// Each transition gives back the very state that it got if it changes nothing.

export function registered(
  id: string,
  state: InstanceState | undefined,
  attachment: Attachment,
  now: number,
): InstanceState {
  if (state && state.epoch > attachment.epoch) {
    throw new ReachError(
      "VERSION_CONFLICT",
      `instance ${quote(id)} has attached again since epoch ${attachment.epoch}, and is now at ${state.epoch}`,
    );
  }
  if (!isLive(state)) return { ...attachment, active: 0, attachedAt: now, lastSeenAt: now };
  const newStream = state.epoch !== attachment.epoch && { attachedAt: now, restEndsAt: undefined };
  return { ...state, ...attachment, ...newStream, lastSeenAt: Math.max(state.lastSeenAt, now) };
}

export function renewed(state: InstanceState | undefined, renewal: Renewal, now: number): InstanceState | undefined {
  if (!isLive(state) || state.epoch !== Number(renewal.epoch)) return state;
  const { active, draining, silentMs, restMs } = renewal;
  const vitals = renewal.vitals && { cpu: renewal.vitals.cpu, memory: renewal.vitals.memory };
  const restEndsAt = restMs > 0 ? now - silentMs + restMs : undefined;
  return { ...state, active, draining, vitals, restEndsAt, lastSeenAt: Math.max(state.lastSeenAt, now - silentMs) };
}

export function deregistered(state: InstanceState | undefined, epoch: number, now: number): InstanceState | undefined {
  if (!isLive(state) || state.epoch > epoch) return state;
  // Routers keep a card in use for a lease after it was last seen, to bridge a restart. A rest must not use that up.
  const lastSeenAt = (state.restEndsAt ?? 0) > now ? now : state.lastSeenAt;
  return { ...state, epoch, active: 0, lastSeenAt, goneAt: now };
}

export function expired(state: InstanceState | undefined, cutoff: number, now: number): InstanceState | undefined {
  return isLive(state) && leaseStart(state) <= cutoff ? deregistered(state, state.epoch, now) : state;
}
