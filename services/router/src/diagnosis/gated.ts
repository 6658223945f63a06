import { quote } from "@agent-reach/protocol";
import { keys } from "../keys.ts";
import { whyUnanswered } from "../questions/cause.ts";
import { howToResume } from "../rules/pause/rule.ts";
import { openQuestionOf } from "../rules/questions/question.ts";
import { howToRelease } from "../rules/surges/held-callers.ts";
import { callingOf } from "../rules/surges/rule.ts";
import { storedKey, type TaskRecord, type Wait } from "../task/record.ts";
import type { Cause } from "./cause.ts";
import type { Survey } from "./survey.ts";

/** A gate's wait is stored as it was when the gate closed. This adds what changes, and the next step. */
export async function whyGated(survey: Survey, record: TaskRecord, wait: Wait, named: number): Promise<Cause> {
  const { id, unmet, parkedOn, traceId } = record;
  const question = openQuestionOf(record);
  if (question) return whyUnanswered(id, question, survey.roster.policies);
  const { reason, message, until, taskIds = [] } = wait;
  const stored = { reason, message, until, nextStep: `wait, or give it up with "reach cancel ${id}"` };
  const among = (ids: readonly string[] = taskIds): { ids: string[]; partial: boolean } => {
    const most = Math.max(named, taskIds.length);
    return { ids: ids.slice(0, most), partial: ids.length > most };
  };
  const follow = `"reach why ${id}" follows it to the task that blocks`;
  switch (reason) {
    case "backoff": {
      const error = record.attempts.at(-1)?.error;
      const nextStep = `wait for the next attempt; "reach task ${id}" shows the earlier ones`;
      return { ...stored, message: error ? `${message} (${error.reason}: ${error.message})` : message, nextStep };
    }
    case "dependency":
      return { ...stored, nextStep: follow, blockers: { ...among(unmet), needsAll: true } };
    case "children":
      return { ...stored, nextStep: follow, blockers: among(parkedOn) };
    case "arbiter":
    case "shared_run":
      return { ...stored, nextStep: follow, blockers: among() };
    case "order":
      return { ...stored, nextStep: follow, ...(named > 0 && (await aheadOnKey(survey, record))) };
    case "callback":
      return { ...stored, nextStep: "check that the system can reach the bridge's REACH_GATEWAY_URL" };
    case "paused":
      return { ...stored, nextStep: howToResume({ kind: "trace", name: traceId }) };
    case "held":
      return { ...stored, nextStep: howToRelease(callingOf(record)) };
    default:
      return stored;
  }
}

async function aheadOnKey(survey: Survey, record: TaskRecord): Promise<Partial<Cause>> {
  const { id, orderingKey = "" } = record;
  const index = keys.order(storedKey(record, orderingKey));
  const [[first], ahead] = await Promise.all([survey.range({ index, limit: 1 }), survey.rank({ index, member: id })]);
  const key = `the ordering key ${quote(orderingKey)}`;
  if (!first || !ahead) {
    return { message: `the tasks ahead of it on ${key} have ended`, nextStep: "ask again in a moment" };
  }
  return {
    message: `${ahead} task(s) are ahead of it on ${key}, and it is the turn of task ${first.member}`,
    nextStep: `see "reach why ${first.member}"; canceling that task passes the turn on`,
    blockers: { ids: [first.member], partial: false },
  };
}
