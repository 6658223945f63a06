// Finds work that nobody takes. It goes by queue, and reads only the first few tasks of one.
import type { Member } from "@agent-reach/store";
import { type Obstacle, obstacleTo } from "../diagnosis/obstacle.ts";
import { Survey, type SurveyParts } from "../diagnosis/survey.ts";
import { keys } from "../keys.ts";
import { capabilitiesInUse } from "../patrol/capabilities.ts";
import { type DutyParts, startDuty } from "../patrol/duty.ts";
import { advance } from "../patrol/walk.ts";
import { digestOf } from "../task/digest.ts";
import { demandOf } from "../task/selector.ts";
import type { Signs } from "./signs.ts";
import { lookPeriodFor, thresholdOf } from "./thresholds.ts";

/** A task that has stood in its queue for too long. */
export interface Stall {
  taskId: string;
  queuedAt: number;
  /** The tasks in the queues that have such a task. */
  count: number;
  obstacle: Pick<Obstacle, "reason" | "message">;
}

const format = 1;
const pageSize = 100;
/** A task that was delayed, or is retried, joins its queue at the front, ahead of those that have stood there longer. */
const maxFirsts = 10;
/** An operator has asked for these waits. */
export const intended: ReadonlySet<Obstacle["reason"]> = new Set(["paused", "rate_limit", "concurrency_limit"]);

/** Marks the queues that are held on purpose, and leaves a sign for each capability that has a stall. */
export function patrolQueues(parts: DutyParts & SurveyParts, signs: Signs): void {
  const { scope, committer } = parts;
  const periodMs = lookPeriodFor(scope.limits.untakenAlertMs);

  const visitOf = (capability: string) => async (page: Member[]) => {
    const survey = await Survey.open(parts);
    const afterMs = thresholdOf("untaken", scope.limits, survey.roster.policies.of(capability));
    if (afterMs === undefined) return;
    const visits = page.map(async ({ member: queueId }) => {
      const obstacle = await obstacleOf(survey, queueId);
      if (obstacle && intended.has(obstacle.reason)) {
        // The wait counts from the end of the hold, so a backlog that is just being let through raises no alert.
        const mark = { key: markOf(queueId), version: 1, value: `{"v":${format}}`, ttlMs: afterMs + periodMs };
        await committer.commit({ guards: [], writes: [{ op: "put", ...mark }] });
      } else if (obstacle) {
        const stall = await stallOf(survey, queueId, afterMs);
        if (stall) signs.note("untaken", capability, { taskId: stall.taskId });
      }
    });
    await Promise.all(visits);
  };

  startDuty(parts, { name: "looking for untaken work", periodMs }, async (cursors) => {
    const visits = new Map((await capabilitiesInUse(parts)).map((name) => [keys.queues(name), visitOf(name)]));
    await advance(parts, cursors, { name: "queues", visits, pageSize, maxPages: 50 });
  });
}

/** The oldest on the first page of the capability's queues that has any. Only "none" takes a look at them all. */
export async function findStall(survey: Survey, capability: string, afterMs: number): Promise<Stall | undefined> {
  for (let offset = 0; ; offset += pageSize) {
    const page = await survey.range({ index: keys.queues(capability), offset, limit: pageSize });
    const found = await Promise.all(page.map(({ member }) => stallOf(survey, member, afterMs)));
    const stalls = found.filter((stall) => stall !== undefined);
    if (stalls.length > 0) {
      const oldest = stalls.reduce((a, b) => (b.queuedAt < a.queuedAt ? b : a));
      return { ...oldest, count: stalls.reduce((sum, { count }) => sum + count, 0) };
    }
    if (page.length < pageSize) return undefined;
  }
}

const markOf = (queueId: string): string => keys.restrained(digestOf(queueId));

/** Undefined for an empty queue. */
async function obstacleOf(survey: Survey, queueId: string): Promise<Obstacle | undefined> {
  const size = await survey.size(keys.queue(queueId));
  return size === 0 ? undefined : obstacleTo(survey, demandOf(queueId), size);
}

async function stallOf(survey: Survey, queueId: string, afterMs: number): Promise<Stall | undefined> {
  const index = keys.queue(queueId);
  const cutoff = survey.now - afterMs;
  const firsts = await survey.range({ index, max: cutoff * 1000, limit: maxFirsts });
  if (firsts.length === 0 || (await survey.parts.reader.record(markOf(queueId)))) return undefined;
  const obstacle = await obstacleOf(survey, queueId);
  if (!obstacle || intended.has(obstacle.reason)) return undefined;
  for (const task of await Promise.all(firsts.map(({ member }) => survey.task(member)))) {
    if (task?.record.state !== "queued" || task.claim || task.record.probe) continue;
    const { id, createdAt, queuedAt = createdAt } = task.record;
    if (queuedAt <= cutoff) return { taskId: id, queuedAt, count: await survey.size(index), obstacle };
  }
  return undefined;
}
