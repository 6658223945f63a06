import type { Policies } from "@agent-reach/config/policies";
import { quote } from "@agent-reach/protocol";
import type { Cause } from "../diagnosis/cause.ts";
import { deadlineOf, type OpenQuestion } from "../rules/questions/question.ts";
import { audienceOf, describeAudience } from "./audience.ts";

/** Who must answer, and how. */
export function whyUnanswered(id: string, question: OpenQuestion, policies: Policies): Cause {
  const { kind, text } = question;
  const audience = audienceOf(question, policies);
  const who = describeAudience(audience);
  const wait = { reason: kind, until: deadlineOf(question) };
  if (!who) {
    const message = "it waits for approval, but its only approvers asked for it, and nobody approves their own request";
    return { ...wait, message, nextStep: `add an approver to the policy, or give it up with "reach cancel ${id}"` };
  }
  const named = audience.approvers || audience.barred.length > 0 ? " --identity NAME" : "";
  const [message, how] =
    kind === "question"
      ? [`it waits for ${who} to answer ${quote(text)}`, `"reach answer ${id} JSON${named}"`]
      : [`it waits for ${who} to approve it: ${text}`, `"reach answer ${id} --approve${named}", or --reject`];
  return { ...wait, message, nextStep: `read it with "reach questions ${id}"; then ${how}` };
}
