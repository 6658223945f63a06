import { randomUUID } from "node:crypto";
import { hashOf, ReachError, uuidOf } from "@agent-reach/protocol";
import type { Question } from "@agent-reach/sdk";
import { json } from "./json.ts";
import { jsonReply, type Operation, operation } from "./operation.ts";
import { labels, paging, text, time } from "./query.ts";
import { id, name, page, questionKind, ref } from "./shapes.ts";
import { idempotencyKeyOf } from "./tasks/options.ts";

export const questionOperations: Operation[] = [
  operation({
    id: "listQuestions",
    method: "get",
    path: "/v1/questions",
    summary: "List the questions and approvals that wait for a person",
    query: {
      kind: text<Question["kind"]>("A handler's question, or a task that is held.", questionKind),
      capability: text("Of the task that asks or is held.", name),
      agent: text("Who asks.", name),
      approver: text("Only those that this identity may answer.", name),
      traceId: text("Of the tree that it is in.", id),
      label: labels,
      ...paging,
    },
    replies: { 200: jsonReply("Oldest first.", page("questions", "Question", { total: { type: "integer" } })) },
    handle: async ({ mesh, query: { label, ...filter } }) => json(await mesh.questions({ ...filter, labels: label })),
  }),
  operation({
    id: "getQuestion",
    method: "get",
    path: "/v1/questions/{id}",
    summary: "Read an open question",
    replies: { 200: jsonReply("The question.", ref("Question")) },
    fails: ["VERSION_CONFLICT"],
    handle: async ({ mesh, subject }) => json(await mesh.question(subject)),
  }),
  operation({
    id: "answerQuestion",
    method: "post",
    path: "/v1/questions/{id}/answer",
    summary: "Answer a question",
    query: {
      askedAt: time("That of the question which was read. An approval that its task has asked for since stays open."),
    },
    headers: ["Idempotency-Key"],
    body: {
      schema: {
        description:
          "What the question's schema asks for. An approval takes `true`, `false` or `{ approved, reason }`.",
      },
      required: true,
    },
    replies: { 200: jsonReply("It is recorded.", ref("Receipt")) },
    fails: ["VERSION_CONFLICT", "INVALID_INPUT"],
    async handle({ context, parts, mesh, subject, query }) {
      const answer = await parts.bodies.read(context, parts.limits.maxInlinePayloadBytes);
      // An answer cannot be taken back, so one that was forgotten does not count as `null`.
      if (!answer) throw new ReachError("INVALID_ARGUMENT", "the body is empty; send the answer as JSON, such as true");
      // A task can need two approvals in a row, and a request that is sent again must not give the second.
      const key = idempotencyKeyOf(context);
      const requestId = key ? uuidOf(hashOf(JSON.stringify([subject, key, answer.text]))) : randomUUID();
      return json(await mesh.answerOnce(subject, answer, requestId, query.askedAt));
    },
  }),
];
