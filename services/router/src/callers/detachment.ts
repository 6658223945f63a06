import { checkId, hasReason, maxAudience, withFences } from "@agent-reach/protocol";
import type { DetachedFrom } from "@agent-reach/protocol/task";
import { heritageKey, parseHeritage } from "../notices/heritage.ts";
import { requestersOf } from "../rules/approval/rule.ts";
import { fencesBelow, type Heritage } from "../task/heritage.ts";
import type { Inquirer, Inquiry } from "./inquiries.ts";

/** What work cannot get away from by beginning a chain of its own. */
export interface Ties {
  requesters: string[];
  fences: Heritage["fences"];
}

/**
 * A detached task is still the request of those who asked for the one that it left, and within that one's fences.
 * So is a retry that a handler asks for.
 */
export const keepTies: Inquiry = ({ principal, retryOf }, draft, { detachedFrom }, inquirer) => {
  const origin = detachedFrom ?? (retryOf && principal.attempt && { taskId: principal.attempt.taskId, noticeId: "" });
  if (!origin) return undefined;
  return tiesOf(origin, inquirer).then((ties) => {
    if (!ties) return;
    draft.formerRequesters = ties.requesters.slice(-maxAudience);
    draft.fences = withFences(draft.fences, ties.fences);
  });
};

/** Undefined if the origin is another mesh's. It throws while history is away, since no fence may be overlooked. */
export async function tiesOf(
  { taskId, noticeId }: Pick<DetachedFrom, "taskId" | "noticeId">,
  { reader, lookup }: Pick<Inquirer, "reader" | "lookup">,
): Promise<Ties | undefined> {
  checkId("the id of what it is detached from", taskId || noticeId);
  if (!taskId) {
    const stored = await reader.record(heritageKey(noticeId));
    if (!stored) return undefined;
    const heritage = parseHeritage(stored.value);
    return { requesters: requestersOf({ ...heritage, caller: heritage.requester }), fences: heritage.fences };
  }
  try {
    const { record } = (await lookup.find(taskId)).task;
    return { requesters: requestersOf(record), fences: fencesBelow(record) };
  } catch (error) {
    if (hasReason(error, "NOT_FOUND")) return undefined;
    throw error;
  }
}
