import { inlineJsonOf, namesBlobs } from "@agent-reach/protocol";
import { QuestionKind, type Question as QuestionMessage, QuestionService } from "@agent-reach/protocol/question";
import { v7 } from "uuid";
import type { Connection } from "../connection/connection.ts";
import { fullPage } from "../connection/pages.ts";
import { receive, roles } from "../payloads/receive.ts";
import { type ReadJson, writeJson } from "../values/json.ts";
import { checkOptions, date, id, integer, labels, mistyped, name, oneOf, type Rules, text } from "../values/options.ts";
import { dateIfSet, dateOf } from "../values/time.ts";
import type { AnswerReceipt, Question, QuestionFilter, Questions } from "./questions.ts";

const kindCodes = { question: QuestionKind.QUESTION, approval: QuestionKind.APPROVAL };

const filterRules: Rules<QuestionFilter> = {
  kind: oneOf(Object.keys(kindCodes)),
  capability: name,
  agent: name,
  approver: name,
  traceId: id,
  labels,
  limit: integer(1, 1_000),
  page: text,
};

export function questions(connection: Connection, read: ReadJson): Questions {
  return {
    async questions(options = {}) {
      checkOptions("questions", options, filterRules);
      const { kind, limit, page, ...rest } = options;
      const filter = { ...rest, kind: kind && kindCodes[kind] };
      const { items, next, last } = await fullPage(
        { limit, page },
        (part) => connection.unary(QuestionService.method.listQuestions, { filter, ...part }),
        (response) => response.questions.map((one) => toQuestion(one, read)),
      );
      return { questions: items, next, total: last.total };
    },

    async question(questionId) {
      id("the question's id", questionId);
      const message = (await connection.unary(QuestionService.method.getQuestion, { id: questionId }))
        .question as QuestionMessage;
      const question = toQuestion(message, read);
      if (namesBlobs(message.input)) question.input = await receive(connection, read, roles.input, message.input);
      return question;
    },

    async answer(questionId, value, options = {}) {
      checkOptions("answer", options, { askedAt: date });
      return sendAnswer(connection, questionId, value, v7(), options.askedAt);
    },
  };
}

export async function sendAnswer(
  connection: Connection,
  questionId: string,
  value: unknown,
  requestId: string,
  askedAt?: Date,
): Promise<AnswerReceipt> {
  id("the question's id", questionId);
  if (value === undefined) throw mistyped("the answer", value, "a JSON value, such as true");
  const valueJson = writeJson("the answer", value, connection.limits.maxInlinePayloadBytes, "INVALID_INPUT");
  const { kind, by, atMs, approved, asksAgain } = await connection.unary(
    QuestionService.method.answerQuestion,
    { id: questionId, valueJson, requestId, ...(askedAt && { askedAtMs: BigInt(askedAt.getTime()) }) },
    { principal: connection.author({}) },
  );
  return { by, at: dateOf(atMs), approved: kind === QuestionKind.APPROVAL ? approved : undefined, asksAgain };
}

function toQuestion(message: QuestionMessage, read: ReadJson): Question {
  const { schemaJson, approvers, defaultJson, input } = message;
  return {
    id: message.id,
    kind: message.kind === QuestionKind.APPROVAL ? "approval" : "question",
    text: message.text,
    taskId: message.taskId,
    capability: message.capability,
    key: message.key || undefined,
    agent: message.agent,
    requester: message.requester,
    originId: message.originId,
    traceId: message.traceId,
    labels: message.labels,
    contextId: message.contextId || undefined,
    schema: schemaJson ? JSON.parse(schemaJson) : undefined,
    approvers: approvers.length > 0 ? approvers : undefined,
    barred: message.barred,
    askedAt: dateOf(message.askedAtMs),
    deadline: dateIfSet(message.deadlineAtMs),
    default: defaultJson ? read(defaultJson) : undefined,
    input: input && !namesBlobs(input) ? read(inlineJsonOf(input)) : undefined,
  };
}
