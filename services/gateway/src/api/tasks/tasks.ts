import { reasons } from "@agent-reach/protocol";
import type { TaskState } from "@agent-reach/sdk";
import { whenClosed } from "../../closing.ts";
import { eventsUrlOf } from "../events/ticket.ts";
import { json, membersOf, soleMember } from "../json.ts";
import { jsonReply, type Operation, operation } from "../operation.ts";
import { flag, labels, paging, text, texts } from "../query.ts";
import { closed, fraction, id, name, object, page, ref, taskState } from "../shapes.ts";
import { patienceOf } from "./options.ts";
import { fileContent, outcomeOf, outcomeReplies } from "./outcome.ts";

export const taskOperations: Operation[] = [
  operation({
    id: "listTasks",
    method: "get",
    path: "/v1/tasks",
    summary: "List tasks, unfinished and final alike",
    query: {
      state: texts<TaskState>("Any of them.", taskState),
      capability: text("What it asks for.", name),
      agent: text("Who ran it.", name),
      label: labels,
      traceId: text("Its trace.", id),
      rootId: text("The task with this id, and all its descendants.", id),
      ...paging,
    },
    replies: { 200: jsonReply("Newest first, without inputs and outputs.", page("tasks", "Task")) },
    handle: async ({ mesh, query: { label, ...filter } }) => json(await mesh.tasks({ ...filter, labels: label })),
  }),
  operation({
    id: "getTask",
    method: "get",
    path: "/v1/tasks/{id}",
    summary: "Read a task as it is now",
    query: { payloads: flag("With `false`, its input and output are left out.") },
    replies: { 200: jsonReply("The task, however it may have ended.", ref("Task")) },
    async handle(request) {
      const { mesh, subject, query } = request;
      return json({ ...(await mesh.task(subject).get(query)), eventsUrl: eventsUrlOf(request, subject) });
    },
  }),
  operation({
    id: "getResult",
    method: "get",
    path: "/v1/tasks/{id}/result",
    summary: "Wait for a task, and answer as its call would",
    headers: ["Prefer"],
    replies: outcomeReplies({}, fileContent),
    fails: reasons,
    async handle(request) {
      const { context, mesh, subject } = request;
      const patienceMs = patienceOf(context);
      const stop = new AbortController();
      const leave = (): void => stop.abort();
      whenClosed(context, leave);
      const output = mesh.task(subject).result({ signal: stop.signal });
      return outcomeOf(request, { id: Promise.resolve(subject), output, patienceMs, leave });
    },
  }),
  operation({
    id: "cancelTask",
    method: "post",
    path: "/v1/tasks/{id}/cancel",
    summary: "Cancel a task and its descendants",
    body: {
      schema: closed({ reason: { type: "string", description: "Goes into the task's error." } }),
      required: false,
    },
    replies: {
      200: jsonReply(
        "Its final state: canceled, unless it had ended first.",
        object({ id: { type: "string" }, state: taskState }),
      ),
    },
    async handle({ context, parts, mesh, subject }) {
      const body = await parts.bodies.read(context, parts.limits.maxInlinePayloadBytes);
      const reason = body && soleMember(membersOf(body, '{"reason":"no longer needed"}'), "reason");
      return json({ id: subject, state: await mesh.task(subject).cancel(reason as string | undefined) });
    },
  }),
  operation({
    id: "giveFeedback",
    method: "post",
    path: "/v1/tasks/{id}/feedback",
    summary: "Score a task that has ended, in the profile of the agent that ran it",
    body: { schema: { ...closed({ score: fraction }), required: ["score"] }, required: true },
    replies: {
      200: jsonReply(
        "Whom it counts for. There is no `agent` if the outcome was no agent's doing.",
        object({ id: { type: "string" }, score: fraction }, { agent: name, agentVersion: name }),
      ),
    },
    fails: ["IDEMPOTENCY_CONFLICT"],
    async handle({ context, parts, mesh, subject }) {
      const body = await parts.bodies.read(context, parts.limits.maxInlinePayloadBytes);
      const score = soleMember(membersOf(body, '{"score":0.9}'), "score") as number;
      return json({ id: subject, score, ...(await mesh.task(subject).feedback(score)) });
    },
  }),
];
