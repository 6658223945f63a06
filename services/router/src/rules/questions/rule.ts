import { builtIn, quote, shortened } from "@agent-reach/protocol";
import { keys } from "../../keys.ts";
import type { Change } from "../../task/change.ts";
import type { Conclusion } from "../../task/event.ts";
import type { Wait } from "../../task/record.ts";
import type { Rule } from "../rule.ts";
import { close, timeOut } from "./closing.ts";
import { maxExcerptBytes, tellOfAsking } from "./news.ts";
import { deadlineOf, type OpenQuestion, openQuestionOf } from "./question.ts";
import { checkRequest } from "./request.ts";

/** A task that has a question waits, in no queue, until that is answered, times out, or ends with the task. */
export const questions: Rule = {
  admit({ record, world }, { value }) {
    if (record.capability !== builtIn.ask) return;
    const { question, approvers, timeoutMs } = checkRequest(value, world.limits.maxInlinePayloadBytes);
    record.question = { kind: "question", text: shortened(question, maxExcerptBytes), approvers, timeoutMs };
  },

  gate: awaitAnswer,

  settleTask(change) {
    const question = openQuestionOf(change.record);
    if (question) close(change, question, { outcome: change.record.state === "timed_out" ? "timed_out" : "canceled" });
    change.record.question = undefined;
  },
};

export function awaitAnswer(change: Change): Wait | Conclusion | undefined {
  const { record, world } = change;
  if (!record.question) return undefined;
  const question = openQuestionOf(record) ?? open(change, { ...record.question, askedAt: world.now });
  const until = deadlineOf(question);
  if (until !== undefined && world.now >= until) return timeOut(change, question);
  const { kind, text } = question;
  const message = kind === "question" ? `it waits for an answer to ${quote(text)}` : "it waits for approval";
  return { reason: kind, message, until };
}

function open(change: Change, question: OpenQuestion): OpenQuestion {
  change.record.question = question;
  const { id: member, traceId } = change.record;
  for (const index of [keys.questions, keys.questionsIn(traceId)]) change.writes.push({ op: "append", index, member });
  tellOfAsking(change, question);
  return question;
}
