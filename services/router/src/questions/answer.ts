import { checkId, type Principal, parsePayload, ReachError, type ResponseInit } from "@agent-reach/protocol";
import { type AnswerQuestionRequest, QuestionKind, type QuestionService } from "@agent-reach/protocol/question";
import { keys } from "../keys.ts";
import { giveAnswer, giveVerdict, outputOf } from "../rules/questions/closing.ts";
import { type Closing, deadlineOf, openQuestionOf } from "../rules/questions/question.ts";
import { type AskRequest, misfit } from "../rules/questions/request.ts";
import type { Space } from "../space.ts";
import type { Amendment } from "../task/event.ts";
import type { TaskRecord } from "../task/record.ts";
import { strandOf } from "../telemetry/tracing.ts";
import { audienceOf, checkRespondent, type Respondent } from "./audience.ts";
import { notOpen } from "./closed.ts";
import { demandQuestion } from "./rights.ts";
import { asVerdict } from "./verdict.ts";

type Receipt = ResponseInit<typeof QuestionService.method.answerQuestion>;

interface Reply {
  who: Respondent;
  json: string;
  value: unknown;
  requestId: string | undefined;
}

export async function answer(
  space: Space,
  request: AnswerQuestionRequest,
  who: Respondent,
  principal: Principal,
): Promise<Receipt> {
  const { scope, lookup, ledger, roster } = space;
  const { id, valueJson, askedAtMs } = request;
  if (request.requestId) checkId("the request id", request.requestId);
  const value = parsePayload("the answer", valueJson, scope.limits.maxInlinePayloadBytes, "INVALID_INPUT");
  const reply: Reply = { who, json: valueJson.trim(), value, requestId: request.requestId || undefined };

  const { task } = await lookup.find(id, { input: true });
  demandQuestion(principal, task.record, "answer");
  // Its sender may know only the task that asks, which has since gone on to another question.
  const key = reply.requestId && keys.answered(strandOf(task.record), who.identity, reply.requestId);
  const earlier = key && (await space.reader.record(key));
  if (earlier) return { kind: QuestionKind.QUESTION, by: who.identity, atMs: BigInt(earlier.version) };
  const question = openQuestionOf(task.record);
  if (question && (askedAtMs === undefined || askedAtMs === BigInt(question.askedAt))) {
    // Who may answer is in the policies, which a replica that has just started has not read.
    await roster.view();
    await ledger.apply(id, answering(reply, question.askedAt, task.input as string), task);
  }
  // Whoever closed it, and whenever: a repeat is told the same as the answer that won.
  const { task: after, output } = await lookup.find(id, { output: true });
  const { record } = after;
  if (!record.closing || !isOwn(reply, record.closing, output)) throw await notOpen(space.reader, record);
  return receiptOf(record, record.closing);
}

function answering({ who, json, value, requestId }: Reply, askedAt: number, input: string): Amendment {
  return {
    type: "amended",
    amend(change) {
      const { record, world } = change;
      const question = openQuestionOf(record);
      // The task may have gone on to its next question, which this answer was not for.
      if (question?.askedAt !== askedAt || (requestId && record.closing?.requestId === requestId)) return false;
      // Its timer is late. The gate gives it the timeout's answer.
      if (world.now >= (deadlineOf(question) ?? Number.POSITIVE_INFINITY)) return true;
      checkRespondent(record, question, audienceOf(question, world.roster.policies), who);
      const answerer = { by: who.identity, requestId };
      if (question.kind === "approval") {
        const verdict = asVerdict(value);
        if (verdict instanceof ReachError) throw verdict;
        return giveVerdict(change, question, answerer, verdict) ?? true;
      }
      const problem = misfit((JSON.parse(input) as AskRequest).schema, value, "answer");
      if (!problem) {
        if (requestId) {
          const key = keys.answered(strandOf(record), who.identity, requestId);
          change.writes.push({
            op: "put",
            key,
            version: world.now,
            value: record.id,
            ttlMs: world.limits.idempotencyRetentionMs,
          });
        }
        return giveAnswer(change, question, answerer, json);
      }
      const advice = `it is still open, and "reach questions ${record.id}" shows the schema`;
      throw new ReachError("INVALID_INPUT", `the answer does not fit the question's schema: ${problem}; ${advice}`);
    },
  };
}

function isOwn({ who, json, value }: Reply, { outcome, by, at }: Closing, output: string | undefined): boolean {
  if (by !== who.identity) return false;
  if (outcome === "answered") return output === outputOf(by, at, json);
  const verdict = asVerdict(value);
  return !(verdict instanceof ReachError) && verdict.approved === (outcome === "approved");
}

function receiptOf(record: TaskRecord, { outcome, by, at }: Closing): Receipt {
  return {
    kind: outcome === "answered" ? QuestionKind.QUESTION : QuestionKind.APPROVAL,
    by,
    atMs: BigInt(at),
    approved: outcome === "approved",
    asksAgain: openQuestionOf(record) !== undefined,
  };
}
