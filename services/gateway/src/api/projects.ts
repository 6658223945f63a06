import { json } from "./json.ts";
import { jsonReply, type Operation, operation } from "./operation.ts";
import { count, required, text } from "./query.ts";
import { listOf, name, object, ref } from "./shapes.ts";

const project = required(text("Whose blackboard it is.", name), "trip");
const changes = listOf(ref("BoardChange"));

export const projectOperations: Operation[] = [
  operation({
    id: "listProjects",
    method: "get",
    path: "/v1/projects",
    summary: "List the projects that are closed, or have entries or a blackboard",
    replies: { 200: jsonReply("By name.", object({ projects: listOf(ref("Project")) })) },
    handle: async ({ mesh }) => json({ projects: await mesh.projects() }),
  }),
  operation({
    id: "getBoard",
    method: "get",
    path: "/v1/board",
    summary: "Read a project's blackboard",
    query: { project },
    replies: { 200: jsonReply("All the values of one moment, by key.", object({ values: changes })) },
    handle: async ({ parts, mesh, query }) =>
      json({ values: await mesh.listBoard(query.project, parts.limits.maxPayloadBytes) }),
  }),
  operation({
    id: "getBoardHistory",
    method: "get",
    path: "/v1/board/history",
    summary: "List the changes of one key of a blackboard",
    query: {
      project,
      key: required(text("The key.", name), "plan"),
      limit: count("The most to give; 50 by default.", 1, 100),
      before: count("Only versions below this.", 1, Number.MAX_SAFE_INTEGER),
    },
    replies: { 200: jsonReply("Newest first.", object({ changes })) },
    handle: async ({ mesh, query: { project, key, limit = 50, before } }) =>
      json({ changes: await mesh.board(project).history(key, { limit, before }) }),
  }),
];
