import type { Policies } from "@agent-reach/config/policies";
import {
  checkId,
  checkName,
  frameBytes,
  type Principal,
  type ResponseInit,
  unpackPayload,
} from "@agent-reach/protocol";
import {
  type ListQuestionsRequest,
  type QuestionFilter,
  QuestionFilterSchema,
  QuestionKind,
  type Question as QuestionMessage,
  QuestionSchema,
  type QuestionService,
} from "@agent-reach/protocol/question";
import { create } from "@bufbuild/protobuf";
import { keys } from "../keys.ts";
import { pageLimitOf } from "../page-limit.ts";
import { deadlineOf, type OpenQuestion, openQuestionOf, subjectOf } from "../rules/questions/question.ts";
import type { AskRequest } from "../rules/questions/request.ts";
import type { Space } from "../space.ts";
import { maxRead, maxScanned, stampIn } from "../stamp-pages.ts";
import { labelsOf } from "../task/draft.ts";
import type { TaskRecord } from "../task/record.ts";
import { audienceOf, includes } from "./audience.ts";
import { notOpen } from "./closed.ts";
import { demandQuestion, maySeeQuestion, seesEveryQuestion } from "./rights.ts";
import { verdictSchema } from "./verdict.ts";

const kindCodes = { question: QuestionKind.QUESTION, approval: QuestionKind.APPROVAL };

export async function listQuestions(
  space: Space,
  request: ListQuestionsRequest,
  principal: Principal,
): Promise<ResponseInit<typeof QuestionService.method.listQuestions>> {
  const { reader, roster } = space;
  const { filter = create(QuestionFilterSchema), pageToken } = request;
  const limit = pageLimitOf(request.limit);
  checkFilter(filter);
  const [{ policies }, total] = await Promise.all([
    roster.view(),
    seesEveryQuestion(principal) ? reader.size(keys.questions) : undefined,
  ]);
  const wanted = (record: TaskRecord): boolean =>
    matches(record, filter, policies) && maySeeQuestion(principal, record);
  const index = filter.traceId ? keys.questionsIn(filter.traceId) : keys.questions;
  const { records, next } = await scan(space, index, pageToken ? stampIn(pageToken, "questions") : 0, limit, wanted);
  const inputs = await Promise.all(records.map((record) => reader.input(record)));
  const questions = records.flatMap((record, at) => {
    const input = inputs[at];
    return input === undefined ? [] : [questionMessage(record, input, policies)];
  });
  return { questions, total, nextPageToken: next?.toString() };
}

export async function getQuestion(
  { lookup, reader, roster }: Space,
  id: string,
  principal: Principal,
): Promise<QuestionMessage> {
  const [{ task }, { policies }] = await Promise.all([lookup.find(id, { input: true }), roster.view()]);
  demandQuestion(principal, task.record, "read");
  if (!openQuestionOf(task.record)) throw await notOpen(reader, task.record);
  return questionMessage(task.record, task.input as string, policies);
}

/** A question's score is a stamp that it shares with no other, so one marks where the next page begins. */
async function scan(
  { reader }: Space,
  index: string,
  from: number,
  limit: number,
  wanted: (record: TaskRecord) => boolean,
): Promise<{ records: TaskRecord[]; next?: number }> {
  const records: TaskRecord[] = [];
  let bytes = 0;
  for (let [min, scanned] = [from, 0]; ; ) {
    const count = scanned === 0 ? Math.min(limit + 1, maxRead) : maxRead;
    const listed = await reader.range({ index, min, limit: count });
    const tasks = await Promise.all(listed.map(({ member }) => reader.task(member)));
    for (const [at, { score }] of listed.entries()) {
      const record = tasks[at]?.record;
      min = score + 1;
      if (!record || !wanted(record)) continue;
      // A UTF-16 unit of the input is at most three bytes.
      bytes += 3 * record.inputLength + Buffer.byteLength(JSON.stringify(record));
      if (records.length === limit || (records.length > 0 && bytes > frameBytes)) return { records, next: score };
      records.push(record);
    }
    scanned += count;
    if (listed.length < count) return { records };
    if (scanned >= maxScanned) return { records, next: min };
  }
}

function checkFilter({ capability, agent, approver, traceId, labels }: QuestionFilter): void {
  if (traceId) checkId("the trace id", traceId);
  for (const [what, name] of Object.entries({ capability, agent, approver })) if (name) checkName(`the ${what}`, name);
  labelsOf(labels);
}

function matches(record: TaskRecord, filter: QuestionFilter, policies: Policies): boolean {
  const { kind, capability, agent, approver, traceId, labels } = filter;
  const question = openQuestionOf(record);
  return (
    question !== undefined &&
    (!kind || kind === kindCodes[question.kind]) &&
    (!capability || capability === subjectOf(record, question).capability) &&
    (!agent || agent === record.caller) &&
    (!approver || includes(audienceOf(question, policies), approver)) &&
    (!traceId || traceId === record.traceId) &&
    Object.entries(labels).every(([name, value]) => record.labels?.[name] === value)
  );
}

function questionMessage(record: TaskRecord, input: string, policies: Policies): QuestionMessage {
  const { id, caller, requester = caller, traceId, labels, contextId } = record;
  const question = record.question as OpenQuestion;
  const { approvers = [], barred } = audienceOf(question, policies);
  return create(QuestionSchema, {
    id,
    kind: kindCodes[question.kind],
    ...subjectOf(record, question),
    agent: caller,
    requester,
    originId: record.chain?.find(({ capability }) => capability)?.id ?? id,
    traceId,
    labels,
    contextId,
    key: question.kind === "question" ? record.key : undefined,
    approvers: [...approvers],
    barred: [...barred],
    askedAtMs: BigInt(question.askedAt),
    deadlineAtMs: BigInt(deadlineOf(question) ?? 0),
    ...(question.kind === "question" ? askedIn(input) : approvalOf(question, input)),
  });
}

function askedIn(input: string) {
  const { question, schema, defaultJson } = JSON.parse(input) as AskRequest;
  return { text: question, schemaJson: JSON.stringify(schema), defaultJson };
}

function approvalOf({ text, default: fallback }: OpenQuestion, input: string) {
  const defaultJson = fallback && String(fallback === "approve");
  return { text, schemaJson: JSON.stringify(verdictSchema), defaultJson, input: unpackPayload(input) };
}
