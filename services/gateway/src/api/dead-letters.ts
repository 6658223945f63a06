import { type Reason, reasons } from "@agent-reach/protocol";
import { json } from "./json.ts";
import { jsonReply, type Operation, operation } from "./operation.ts";
import { labels, paging, text, time } from "./query.ts";
import { choice, integer, name, page } from "./shapes.ts";
import { rerunning } from "./tasks/retry.ts";

const total = { ...integer, description: "How many there are, whatever the filter, if the caller may read them all." };

export const deadLetterOperations: Operation[] = [
  operation({
    id: "listDeadLetters",
    method: "get",
    path: "/v1/dead-letters",
    summary: "List the tasks that failed with nothing left to deal with it",
    query: {
      capability: text("What it asked for.", name),
      reason: text<Reason>("Of its error.", choice(...reasons)),
      agent: text("Of its last attempt.", name),
      label: labels,
      since: time("It failed at this time or later."),
      until: time("It failed at this time or earlier."),
      ...paging,
    },
    replies: { 200: jsonReply("Newest first.", page("letters", "DeadLetter", { total })) },
    handle: async ({ mesh, query: { label, ...filter } }) =>
      json(await mesh.deadLetters.list({ ...filter, labels: label })),
  }),
  operation({
    id: "replayDeadLetter",
    path: "/v1/dead-letters/{id}/replay",
    summary: "Retry a dead letter's task. Of two replays at once, only one runs it",
    ...rerunning(({ mesh, subject }, options) => mesh.deadLetters.replay(subject, options)),
  }),
  operation({
    id: "dropDeadLetter",
    method: "delete",
    path: "/v1/dead-letters/{id}",
    summary: "Drop a dead letter",
    replies: { 204: { description: "It is dropped, and its task stays in history." } },
    async handle({ mesh, subject }) {
      await mesh.deadLetters.drop(subject);
      return new Response(null, { status: 204 });
    },
  }),
];
