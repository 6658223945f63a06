import { json } from "./json.ts";
import { jsonReply, type Operation, operation } from "./operation.ts";
import { count } from "./query.ts";
import { ref } from "./shapes.ts";
import { traceJson } from "./trace-json.ts";

/** A trace is put together in memory, which the gateway shares among its callers. */
const maxTraceTasks = 100_000;

export const diagnosisOperations: Operation[] = [
  operation({
    id: "explainTask",
    method: "get",
    path: "/v1/tasks/{id}/why",
    summary: "Say what a task waits for, or how it ended, and what to do about it",
    replies: { 200: jsonReply("Its wait, followed down to the task that blocks.", ref("Explanation")) },
    handle: async ({ mesh, subject }) => json(await mesh.why(subject)),
  }),
  operation({
    id: "getTrace",
    method: "get",
    path: "/v1/traces/{id}",
    summary: "Read all that one request set off, by the id of the trace or of any task in it",
    query: { limit: count("The most tasks to read, the newest first.", 1, maxTraceTasks) },
    replies: { 200: jsonReply("The tree, with its usage.", ref("Trace")) },
    async handle({ mesh, subject, query: { limit = maxTraceTasks } }) {
      const text = await traceJson(await mesh.trace(subject, { limit }));
      return new Response(text, { headers: { "content-type": "application/json" } });
    },
  }),
];
