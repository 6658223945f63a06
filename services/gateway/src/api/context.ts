import { ReachError } from "@agent-reach/protocol";
import type { AssembleOptions, ContextEntry, HiddenEntry } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import { json, membersOf } from "./json.ts";
import { type ApiRequest, jsonReply, type Operation, operation, urlOf } from "./operation.ts";
import { count, flag, paging, required, text, texts, time } from "./query.ts";
import { id, listOf, name, object, page, ref } from "./shapes.ts";

const content = flag("With `false`, contents are left out.");
const lineage = { 200: jsonReply("Each once, oldest first.", object({ entries: listOf(ref("Entry")) })) };

export const contextOperations: Operation[] = [
  operation({
    id: "writeEntry",
    method: "post",
    path: "/v1/context",
    summary: "Write a context entry",
    body: { schema: ref("NewEntry"), required: true },
    replies: { 201: jsonReply("It is stored, and never changes.", ref("Entry")) },
    fails: ["NOT_FOUND", "IDEMPOTENCY_CONFLICT"],
    async handle(request) {
      const { context, parts, mesh } = request;
      const given = membersOf(
        await parts.bodies.read(context),
        '{"type":"task_goal","content":"Plan the trip"}',
        "content",
      );
      let warning: string | undefined;
      const entry = await mesh.context.write(given, { onWarning: (message) => (warning = message) });
      return json({ ...entry, warning }, 201, { location: urlOf(request, `/v1/context/${entry.id}`) });
    },
  }),
  operation({
    id: "searchEntries",
    method: "get",
    path: "/v1/context",
    summary: "Search the context",
    query: {
      query: text("Plain words. With none, the newest entries are listed."),
      type: texts("Any of them.", name),
      tag: texts("All of them.", name),
      agent: text("Its author.", name),
      project: text("Its project.", name),
      traceId: text("The trace in which it was written.", id),
      parent: text("An entry that it builds on directly.", id),
      since: time("It was written at this time or later."),
      until: time("It was written before this time."),
      content,
      ...paging,
    },
    replies: { 200: jsonReply("The best first.", page("entries", "Entry", { warning: { type: "string" } })) },
    handle: async ({ mesh, query: { query, ...filters } }) => json(await mesh.context.search(query, filters)),
  }),
  operation({
    id: "getEntry",
    method: "get",
    path: "/v1/context/{id}",
    summary: "Read a context entry",
    query: { content },
    replies: { 200: jsonReply("The entry.", ref("Entry")) },
    handle: async ({ mesh, subject, query }) => json(await mesh.context.get(subject, query)),
  }),
  operation({
    id: "eraseEntry",
    method: "delete",
    path: "/v1/context/{id}",
    summary: "Erase an entry's content, summary and tags for good",
    replies: { 204: { description: "It is erased, and keeps its place in every chain." } },
    async handle({ mesh, subject }) {
      await mesh.context.erase(subject);
      return new Response(null, { status: 204 });
    },
  }),
  operation({
    id: "getChain",
    method: "get",
    path: "/v1/context/{id}/chain",
    summary: "Read an entry and all its ancestors",
    query: { content },
    replies: lineage,
    handle: (request) => walk(request, false),
  }),
  operation({
    id: "getDescendants",
    method: "get",
    path: "/v1/context/{id}/descendants",
    summary: "Read all that builds on an entry",
    query: { content },
    replies: lineage,
    handle: (request) => walk(request, true),
  }),
  operation({
    id: "assemble",
    method: "get",
    path: "/v1/context/{id}/assemble",
    summary: "Fit an entry and its ancestors into a prompt",
    query: {
      maxTokens: required(count("The budget, which the text never passes.", 1, 2 ** 32 - 1), "2000"),
      query: text("Entries that have its words claim the budget first."),
      encoding: text("What the tokens are counted in.", { type: "string", examples: ["o200k_base", "cl100k_base"] }),
    },
    replies: { 200: jsonReply("The prompt, and what became of each entry.", ref("Assembly")) },
    handle: async ({ mesh, subject, query }) => json(await mesh.context.assemble(subject, query as AssembleOptions)),
  }),
];

/** About what an entry takes in a reply, besides its content and its summary. */
const entryBytes = 256;

/** A lineage has no bound, and a reply is made in memory, so each entry is measured before it is fetched. */
async function walk(
  { parts, mesh, subject, query }: ApiRequest<{ content?: boolean }>,
  down: boolean,
): Promise<Response> {
  const { maxPayloadBytes } = parts.limits;
  const entries: (ContextEntry | HiddenEntry)[] = [];
  let bytes = 0;
  for await (const entry of mesh.context.walk(subject, { ...query, down })) {
    if (down && entry.id === subject) continue;
    const { files = [], bytes: jsonBytes = 0 } = entry.content ?? {};
    bytes += files.reduce((sum, { size }) => sum + size, entryBytes + (entry.summary?.length ?? 0) + jsonBytes);
    if (bytes > maxPayloadBytes) {
      const advice = "ask with content=false, and read the entries one by one";
      throw new ReachError(
        "TOO_LARGE",
        `these entries hold more than the limit of ${maxPayloadBytes} bytes; ${advice}`,
      );
    }
    if (!entry.content) entries.push(entry);
    else if (files.length > 0) entries.push(await mesh.context.get(entry.id));
    else entries.push({ ...entry, content: new JsonText(await entry.content.json()) });
  }
  return json({ entries });
}
