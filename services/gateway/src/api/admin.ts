import { type AuditKind, type AuditOutcome, auditKinds, auditOutcomes } from "@agent-reach/protocol";
import { json } from "./json.ts";
import { jsonReply, type Operation, operation } from "./operation.ts";
import { count, paging, text, texts, time } from "./query.ts";
import { choice, id, integer, listOf, name, object, page, ref } from "./shapes.ts";

const maxVersion = 2 ** 32 - 1;

/** Who did what, and what has been applied. */
export const adminOperations: Operation[] = [
  operation({
    id: "listAuditLines",
    method: "get",
    path: "/v1/audit",
    summary: "Read the audit log",
    query: {
      since: time("It was asked for at this time or later."),
      until: time("It was asked for at this time or earlier."),
      // On every route, `identity` names whoever sends the request.
      caller: text("Who asked: the line's `identity`.", name),
      tokenId: text("With which token.", name),
      capability: text("A name, or a pattern such as `order.*`.", name),
      act: text("The name of an RPC, such as `CreateToken`.", name),
      kind: texts<AuditKind>("Any of them.", choice(...auditKinds)),
      outcome: texts<AuditOutcome>("Any of them.", choice(...auditOutcomes)),
      trace: text("A trace's id, or that of any task in it.", id),
      ...paging,
    },
    replies: { 200: jsonReply("Newest first.", page("lines", "AuditLine")) },
    fails: ["NOT_FOUND"],
    handle: async ({ mesh, query }) => json(await mesh.auditPage(query)),
  }),
  operation({
    id: "getConfig",
    method: "get",
    path: "/v1/config",
    summary: "Read the applied configuration",
    query: { version: count("By default the latest. Version 0 is empty.", 0, maxVersion) },
    replies: {
      200: jsonReply("By kind and name.", object({ version: integer, documents: listOf(ref("ConfigDocument")) })),
    },
    fails: ["NOT_FOUND"],
    handle: async ({ mesh, query }) => json(await mesh.config.get(query)),
  }),
  operation({
    id: "listConfigVersions",
    method: "get",
    path: "/v1/config/history",
    summary: "List the versions of the configuration",
    query: {
      limit: count("The most to give; 20 by default.", 1, 1_000),
      before: count("Only versions below this.", 1, maxVersion),
    },
    replies: { 200: jsonReply("Newest first.", object({ versions: listOf(ref("ConfigVersion")) })) },
    handle: async ({ mesh, query }) => json({ versions: await mesh.config.history(query) }),
  }),
];
