import { maxMessageBytes, type ResponseInit } from "@agent-reach/protocol";
import type { GetRosterRequest, LeaseService } from "@agent-reach/protocol/lease";
import type { SealedCard } from "./card.ts";
import type { View } from "./directory.ts";
import { isLive } from "./instance.ts";

const maxBodyBytes = 2 * 1024 * 1024;
/** More than the tags, lengths, id and time of any one card or member. */
const entryBytes = 48;

export interface CardInUse {
  sealed: SealedCard;
  liveInstances: number;
  lastSeenAt: number;
}

/** Every card that is known or that a live instance has. */
export function cardsInUse({ instances, known }: View): CardInUse[] {
  const cards = new Map<string, CardInUse>();
  const note = (sealed: SealedCard, liveInstances: number, lastSeenAt: number): void => {
    const earlier = cards.get(sealed.id) ?? { liveInstances: 0, lastSeenAt: 0 };
    cards.set(sealed.id, {
      sealed,
      liveInstances: earlier.liveInstances + liveInstances,
      lastSeenAt: Math.max(earlier.lastSeenAt, lastSeenAt),
    });
  };
  // The catalog learns when an instance was last seen only as the instance is erased.
  const seen = new Map<string, number>();
  for (const { state, sealed } of instances) {
    seen.set(sealed.id, Math.max(seen.get(sealed.id) ?? 0, state.lastSeenAt));
    if (isLive(state)) note(sealed, 1, state.lastSeenAt);
  }
  for (const { sealed, origin, lastSeenAt } of known) note(sealed, 0, Math.max(lastSeenAt, seen.get(origin) ?? 0));
  return [...cards.values()];
}

export function rosterOf(
  view: View,
  { knownCardIds, knownConfigId }: GetRosterRequest,
): ResponseInit<typeof LeaseService.method.getRoster> {
  const inUse = cardsInUse(view);
  const config = view.config && { ...view.config, json: view.config.id === knownConfigId ? "" : view.config.json };
  let room = maxMessageBytes - entryBytes * (inUse.length + 2) - Buffer.byteLength(config?.json ?? "");
  const members = [];
  for (const { id, state } of view.instances) {
    if (!isLive(state)) continue;
    members.push({ instanceId: id, cardId: state.cardId, routerId: state.routerId, draining: state.draining });
    room -= entryBytes + id.length + Buffer.byteLength(state.routerId);
  }
  room = Math.min(room, maxBodyBytes);

  const routerHas = new Set(knownCardIds);
  let bodies = 0;
  const cards = inUse.map(({ sealed: { id, card, bytes }, liveInstances, lastSeenAt }) => {
    const lastSeenAtMs = BigInt(liveInstances > 0 ? 0 : lastSeenAt);
    // One body always goes, so that asking again makes progress.
    if (routerHas.has(id) || (bytes > room && bodies > 0)) return { id, lastSeenAtMs };
    room -= bytes;
    bodies++;
    return { id, card, lastSeenAtMs };
  });
  return { revision: view.revision, cards, members, config };
}
