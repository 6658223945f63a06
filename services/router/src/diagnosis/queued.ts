import { priorities } from "@agent-reach/protocol";
import { keys } from "../keys.ts";
import type { TaskRecord } from "../task/record.ts";
import { type Demand, demandOf, queueIdOf } from "../task/selector.ts";
import type { Blockers, Cause } from "./cause.ts";
import { type Obstacle, obstacleTo } from "./obstacle.ts";
import type { Survey } from "./survey.ts";

/** Of one capability, to look among for those of a higher priority. */
const maxRivalQueues = 100;

export async function whyQueued(survey: Survey, record: TaskRecord, named: number): Promise<Cause> {
  const [rank, urgent] =
    named > 0
      ? await Promise.all([
          survey.rank({ index: keys.queue(queueIdOf(record)), member: record.id }),
          moreUrgent(survey, record),
        ])
      : [];
  const place = rank === undefined ? undefined : rank + 1 + (urgent ?? 0);
  const obstacle = await obstacleTo(survey, record, place ?? 1);
  const { reason, nextStep, until } = obstacle;
  const standing = `; it is number ${place} in the queue${urgent ? `, behind ${urgent} of higher priority` : ""}`;
  const declined = record.selector?.declinedBy && record.attempts.findLast(({ outcome }) => outcome === "declined");
  const remark = declined?.error ? `; when last offered, ${declined.error.message}` : "";
  const message = obstacle.message + (place && reason !== "agent" ? standing : "") + remark;
  return { reason, message, nextStep, until, place, blockers: await holdersOf(survey, obstacle, named) };
}

/** How many queued tasks of the capability have a higher priority, and want one of the same instances. */
function moreUrgent(survey: Survey, demand: Demand): Promise<number> {
  const { capability, selector, priority = "normal" } = demand;
  const higher = priorities.slice(0, priorities.indexOf(priority));
  return survey.once(["more urgent", queueIdOf(demand)], async () => {
    if (higher.length === 0) return 0;
    const instancesOf = (of: Demand): string[] => survey.roster.match(of).seats.map(({ member }) => member.instance);
    const own = new Set(instancesOf(demand));
    const listed = await survey.range({ index: keys.queues(capability), limit: maxRivalQueues });
    const rivals = listed
      .map(({ member }) => demandOf(member))
      .filter((other) => higher.includes(other.priority ?? "normal") && instancesOf(other).some((id) => own.has(id)));
    const twins = higher.map(
      (level): Demand => ({ capability, selector, priority: level === "normal" ? undefined : level }),
    );
    const queueIds = new Set([...twins, ...rivals].map(queueIdOf));
    const sizes = await Promise.all([...queueIds].map((id) => survey.size(keys.queue(id))));
    return sizes.reduce((sum, size) => sum + size, 0);
  });
}

/** Oldest first, since those are the likeliest to hang. */
async function holdersOf(survey: Survey, { reason, heldIn }: Obstacle, named: number): Promise<Blockers | undefined> {
  if (!heldIn || named === 0) return undefined;
  const held = (await Promise.all(heldIn.map((index) => survey.range({ index, limit: named + 1 })))).flat();
  const oldest = held.sort((a, b) => a.score - b.score).slice(0, named);
  const ids = oldest.map(({ member }) => member);
  const partial = held.length > named;
  if (reason !== "slot" && reason !== "preference") return { ids, partial };
  // A suspended handler keeps its place under a limit, but not its slot.
  const tasks = await Promise.all(ids.map((id) => survey.task(id)));
  return { ids: ids.filter((_, index) => tasks[index]?.record.state !== "suspended"), partial };
}
