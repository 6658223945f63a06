import { checkId, hasReason, maxAudience } from "@agent-reach/protocol";
import type { DetachedFrom } from "@agent-reach/protocol/task";
import type { Inquirer, Inquiry } from "../../callers/inquiries.ts";
import { heritageKey, parseHeritage } from "../../notices/heritage.ts";
import { requestersOf } from "./rule.ts";

/** A detached task begins a chain of its own, but is still the request of those who asked for the one that it left. */
export const findFormerRequesters: Inquiry = (_submission, draft, { detachedFrom }, inquirer) => {
  if (!detachedFrom) return undefined;
  return requestersBehind(detachedFrom, inquirer).then((requesters) => {
    if (requesters) draft.formerRequesters = requesters.slice(-maxAudience);
  });
};

/** Undefined if the origin is another mesh's, or is in history while that is away. */
async function requestersBehind({ taskId, noticeId }: DetachedFrom, inquirer: Inquirer): Promise<string[] | undefined> {
  checkId("the id of what it is detached from", taskId || noticeId);
  if (!taskId) {
    const stored = await inquirer.reader.record(heritageKey(noticeId));
    const heritage = stored && parseHeritage(stored.value);
    return heritage && requestersOf({ ...heritage, caller: heritage.requester });
  }
  try {
    return requestersOf((await inquirer.lookup.find(taskId)).task.record);
  } catch (error) {
    if (hasReason(error, "NOT_FOUND") || hasReason(error, "UNAVAILABLE")) return undefined;
    throw error;
  }
}
