import { checkId, hasReason, maxAudience, type Principal, withFences } from "@agent-reach/protocol";
import type { DetachedFrom } from "@agent-reach/protocol/task";
import { mayFollow } from "../access/topic-rights.ts";
import { heritageKey, parseHeritage } from "../notices/heritage.ts";
import { requestersOf } from "../rules/approval/rule.ts";
import { actsAs } from "../task/attempt.ts";
import { type Heritage, heritageOf } from "../task/heritage.ts";
import { agentOf } from "../task/record.ts";
import type { Inquirer, Inquiry } from "./inquiries.ts";

/** What work cannot get away from by beginning a chain of its own. */
export interface Ties {
  requesters: string[];
  fences: Heritage["fences"];
  markedAbove?: Heritage["markedAbove"];
  /** The `traceparent` of the span that it left. */
  span?: string | undefined;
}

/**
 * A detached task is still the request of those who asked for the one that it left, is within that one's fences,
 * and may quote its marked values. So is a retry that a handler asks for.
 */
export const keepTies: Inquiry = ({ principal, retryOf }, draft, { detachedFrom }, inquirer) => {
  const origin = detachedFrom ?? (retryOf && principal.attempt && { taskId: principal.attempt.taskId, noticeId: "" });
  if (!origin) return undefined;
  return tiesOf(origin, principal, inquirer).then((ties) => {
    if (!ties) return;
    draft.formerRequesters = ties.requesters.slice(-maxAudience);
    draft.fences = withFences(draft.fences, ties.fences);
    draft.markedAbove ??= ties.markedAbove;
    if (ties.span) draft.tracing ??= { link: ties.span };
  });
};

/**
 * Undefined if the origin is another mesh's. It throws while history is away, since no fence may be overlooked. A sender
 * that never had the origin in hand is bound by its fences, but is not told who asked for it.
 */
export async function tiesOf(
  { taskId, noticeId }: Pick<DetachedFrom, "taskId" | "noticeId">,
  sender: Principal,
  { reader, lookup }: Pick<Inquirer, "reader" | "lookup">,
): Promise<Ties | undefined> {
  checkId("the id of what it is detached from", taskId || noticeId);
  if (!taskId) {
    const stored = await reader.record(heritageKey(noticeId));
    if (!stored) return undefined;
    const heritage = parseHeritage(stored.value);
    const heard = !sender.grant || mayFollow(sender, heritage);
    return tiesTo(heritage, heard && requestersOf({ ...heritage, caller: heritage.requester }));
  }
  try {
    const { task } = await lookup.find(taskId);
    const { record } = task;
    const held = [agentOf(task) ?? "", ...record.attempts.map(({ agent }) => agent)].some((agent) =>
      actsAs(sender, agent),
    );
    return tiesTo(heritageOf(record), held && requestersOf(record));
  } catch (error) {
    if (hasReason(error, "NOT_FOUND")) return undefined;
    throw error;
  }
}

/** Only the marked tasks of the chain that is left, or work that keeps detaching itself would gather them without end. */
function tiesTo({ fences, chain, markedAbove = [], tracing }: Heritage, requesters: string[] | false): Ties {
  if (!requesters) return { requesters: [], fences };
  const marked = markedAbove.filter((id) => chain.some((link) => link.id === id));
  return { requesters, fences, markedAbove: marked.length > 0 ? marked : undefined, span: tracing?.above };
}
