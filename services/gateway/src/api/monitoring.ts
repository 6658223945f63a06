import type { TotalsDimension } from "@agent-reach/sdk";
import { json } from "./json.ts";
import { jsonReply, type Operation, operation } from "./operation.ts";
import { count, text, texts, time } from "./query.ts";
import { choice, listOf, name, object, ref } from "./shapes.ts";

export const monitoringOperations: Operation[] = [
  operation({
    id: "getTotals",
    method: "get",
    path: "/v1/totals",
    summary: "Sum what the mesh has done",
    query: {
      spanMs: count("How far back to sum; an hour by default.", 1, Number.MAX_SAFE_INTEGER),
      until: time("Where the span ends; by default now."),
      by: texts<TotalsDimension>(
        "What tells rows apart. With none, one row sums everything.",
        choice("time", "capability", "caller", "agent"),
      ),
      capability: text("Only its tasks.", name),
      caller: text("Only what this identity or agent asked for.", name),
      agent: text("Only what this agent did.", name),
    },
    replies: { 200: jsonReply("They lag the tasks by a few seconds.", ref("Totals")) },
    handle: async ({ mesh, query }) => json(await mesh.totals(query)),
  }),
  operation({
    id: "listQueues",
    method: "get",
    path: "/v1/queues",
    summary: "Say how each capability stands just now",
    query: { capability: text("Only this one.", name) },
    replies: { 200: jsonReply("By capability.", object({ queues: listOf(ref("Queue")) })) },
    handle: async ({ mesh, query }) => json({ queues: await mesh.queues(query) }),
  }),
  operation({
    id: "listAlerts",
    method: "get",
    path: "/v1/alerts",
    summary: "List the alerts that have fired and have not cleared",
    replies: { 200: jsonReply("Oldest first.", object({ alerts: listOf(ref("Alert")) })) },
    handle: async ({ mesh }) => json({ alerts: await mesh.alerts() }),
  }),
];
