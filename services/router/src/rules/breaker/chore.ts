import type { Chore, ChoreParts } from "../../chores.ts";
import { keys } from "../../keys.ts";
import type { Amendment } from "../../task/event.ts";
import { demandOf } from "../../task/selector.ts";
import { isInDoubt } from "../delivery/rule.ts";
import { closing } from "./rule.ts";
import { capabilityOf, openBreakers } from "./state.ts";

const page = 256;
const gateAgain: Amendment = {
  type: "amended",
  amend: ({ record, claim }) => record.state === "queued" && !claim && !isInDoubt(record),
};

export const forgetBreaker: Chore = async ({ committer }, name) => {
  await committer.commit({ guards: [], writes: closing(name) });
};

/** Sends the tasks that were queued before their breaker opened to its fallback. */
export async function divertQueued({ scope, reader, ledger, roster, controls }: ChoreParts): Promise<void> {
  const isBlocked = (queueId: string): boolean =>
    !scope.loops.signal.aborted &&
    openBreakers(demandOf(queueId), { roster: roster.current, controls: controls.current, now: scope.store.now() }) !==
      undefined;
  for (const capability of new Set([...controls.current.breakers.keys()].map(capabilityOf))) {
    if (!roster.current.policies.of(capability)?.breaker?.fallback) continue;
    const queues = await reader.range({ index: keys.queues(capability), limit: scope.limits.maxQueuedTasks });
    for (const { member: queueId } of queues) {
      for (let [more, offset] = [true, 0]; more && isBlocked(queueId); ) {
        const queued = await reader.range({ index: keys.queue(queueId), offset, limit: page });
        const applied = await Promise.all(queued.map(({ member }) => ledger.apply(member, gateAgain)));
        offset += applied.filter(
          ({ task }) => task?.record.capability === capability && task.record.state === "queued",
        ).length;
        more = queued.length === page;
      }
    }
  }
}
