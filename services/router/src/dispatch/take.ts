import type { Take } from "@agent-reach/store";
import type { Controls } from "../controls/controls.ts";
import { keys } from "../keys.ts";
import type { Committer } from "../ledger/committer.ts";
import { listingOf } from "../task/gates.ts";
import type { OfferCache } from "./offer-cache.ts";
import type { Queue, Taker } from "./takers.ts";

interface Parts {
  committer: Committer;
  controls: Controls;
}

/** Claims up to `count` tasks and hands them to the instance. Gives undefined if its terms no longer hold. */
export async function take(
  { committer, controls }: Parts,
  cache: OfferCache,
  queue: Queue,
  { load: attachment, offering, holder, guards, meters, throttles }: Taker,
  count: number,
): Promise<Take | undefined> {
  const rooms = throttles.map((throttle) => throttle.rooms);
  const [held, listing] = [keys.held(attachment.id), listingOf(queue.demand, queue.id)];
  const result = await committer
    .commit({ guards, writes: [{ op: "take", queue: keys.queue(queue.id), count, held, holder, listing, meters }] })
    .catch((error) => {
      attachment.attempts.audit.doubt();
      throw error;
    });
  if (!result.applied) {
    if (guards[result.guard] === attachment.fence) attachment.supersede();
    else await controls.refresh();
    return undefined;
  }
  const { taken, at, stopped } = result.take as Take;
  for (const { id, score, stamp } of taken) {
    attachment.attempts.launcher.begin(id, { stamp, holder, at }, offering, cache.take(id, score));
  }
  const throttle = stopped && throttles[stopped.meter];
  if (stopped && throttle) {
    const roomSince = throttle.rooms !== rooms[stopped.meter];
    throttle.close(roomSince ? 0 : stopped.until ? stopped.until - at : undefined);
  }
  return result.take;
}
