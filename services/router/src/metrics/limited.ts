import type { QueueStatus } from "@agent-reach/protocol/monitor";
import { thresholdOf } from "../alerts/thresholds.ts";
import { intended } from "../alerts/untaken.ts";
import { obstacleTo } from "../diagnosis/obstacle.ts";
import { Survey, type SurveyParts } from "../diagnosis/survey.ts";

/**
 * The capabilities whose first task is held on purpose. Finding that out reads each instance's meters, so it is asked
 * only where a policy or a pause could be the cause, and of a task that is half way to the alert on untaken work.
 */
export async function limitedAmong(parts: SurveyParts, queues: readonly QueueStatus[]): Promise<Set<string>> {
  const survey = await Survey.open(parts);
  const anyPause = parts.controls.current.pauses.all.length > 0;
  const limited = new Set<string>();
  await Promise.all(
    queues.map(async ({ capability, queued, oldestMs, oldestTaskId }) => {
      const policy = survey.roster.policies.of(capability);
      const thresholdMs = thresholdOf("untaken", parts.scope.limits, policy) ?? Number.POSITIVE_INFINITY;
      if (Number(oldestMs) < thresholdMs / 2 || !(policy || anyPause)) return;
      const task = await survey.task(oldestTaskId);
      if (task && intended.has((await obstacleTo(survey, task.record, Number(queued))).reason)) limited.add(capability);
    }),
  );
  return limited;
}
