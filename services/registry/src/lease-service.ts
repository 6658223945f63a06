import { checkId, checkName, ReachError } from "@agent-reach/protocol";
import { LeaseService } from "@agent-reach/protocol/lease";
import { type Route, route } from "@agent-reach/service-kit";
import { CardChecker } from "./card.ts";
import { deregistered, isLive, registered, renewed } from "./instance.ts";
import type { Parts } from "./parts.ts";
import type { Reaper } from "./reaper.ts";
import { rosterOf } from "./roster.ts";

function checkEpoch(epoch: bigint): number {
  if (epoch >= 0 && epoch <= Number.MAX_SAFE_INTEGER) return Number(epoch);
  throw new ReachError("INVALID_ARGUMENT", `the epoch ${epoch} is not from 0 to ${Number.MAX_SAFE_INTEGER}`);
}

export function leaseRoute({ store, catalog, directory, writer, revisions, limits }: Parts, reaper: Reaper): Route {
  const checker = new CardChecker();
  return route(LeaseService, {
    async register({ instanceId, epoch, routerId, card, host, pid, draining }, { principal: { namespace } }) {
      checkId("the instance id", instanceId);
      if (routerId !== "") checkName("the router id", routerId);
      if (host !== "") checkName("the host", host);
      const sealed = await checker.accept(card);
      const attachment = { epoch: checkEpoch(epoch), cardId: sealed.id, routerId, host, pid, draining };
      // A live instance's card is stored already, so it can move to another router while the database is away.
      const kept = await writer.update(namespace, instanceId, (state, now) => {
        const next = registered(instanceId, state, attachment, now);
        return isLive(state) && state.cardId === sealed.id ? next : state;
      });
      if (isLive(kept) && kept.cardId === sealed.id) return {};
      const remember = (): Promise<void> => catalog.remember(namespace, sealed, store.now());
      // Nor does a card that was stored earlier wait for the database, whichever instance brings it.
      await (directory.hasCard(namespace, sealed.id) ? catalog.unlessAway(remember) : remember());
      await writer.update(namespace, instanceId, (state, now) => registered(instanceId, state, attachment, now));
      return {};
    },

    async renew({ renewals }, { principal: { namespace } }) {
      // Silence is counted back from the call's arrival, however long the write then takes.
      const now = store.now();
      const states = await Promise.all(
        renewals.map((renewal) =>
          writer.update(namespace, renewal.instanceId, (state) => renewed(state, renewal, now)),
        ),
      ).catch((error) => {
        reaper.noteOutage();
        throw error;
      });
      const lapsed = renewals.filter(({ epoch }, i) => !isLive(states[i]) || states[i].epoch !== Number(epoch));
      return { lapsedInstanceIds: lapsed.map(({ instanceId }) => instanceId) };
    },

    async deregister({ instanceId, epoch }, { principal: { namespace } }) {
      checkId("the instance id", instanceId);
      const last = checkEpoch(epoch);
      await writer.update(namespace, instanceId, (state, now) => deregistered(state, last, now));
      return {};
    },

    async getRoster(request, { principal: { namespace } }) {
      const { knownRevision } = request;
      const unchanged = knownRevision !== "" && knownRevision === (await revisions.current(namespace, "roster"));
      return unchanged ? { revision: knownRevision } : rosterOf(await directory.view(namespace), request);
    },

    async *watchRoster(_request, { principal: { namespace }, signal }) {
      for await (const revision of revisions.watch(namespace, "roster", limits.heartbeatMs, signal)) {
        directory.keepLoaded(namespace);
        yield { revision };
      }
    },
  });
}
