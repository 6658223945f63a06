import { whenClosed } from "../../closing.ts";
import { type ApiRequest, type Operation, operation } from "../operation.ts";
import { count, text } from "../query.ts";
import { lastEventIdOf } from "../tasks/options.ts";
import { eventsContent, streamEvents } from "./stream.ts";
import { type Ticket, unseal } from "./ticket.ts";

export const watchTask: Operation = operation({
  id: "watchTask",
  method: "get",
  path: "/v1/tasks/{id}/events",
  summary: "Stream a task's events, past ones too, up to its final state",
  query: {
    ticket: text("Part of an `eventsUrl`, in place of a token."),
    after: count(
      "The id of the last event that was seen, unless `Last-Event-ID` gives one.",
      0,
      Number.MAX_SAFE_INTEGER,
    ),
  },
  headers: ["Last-Event-ID"],
  replies: {
    200: { description: "Its events. Closing the stream leaves the task running.", content: eventsContent },
    204: { description: "The task has ended, and no event follows." },
  },
  admit(context, { keys }, id) {
    const ticket = context.req.query("ticket");
    return ticket === undefined ? undefined : unseal(keys, id, ticket);
  },
  handle: (request) => watch(request, request.subject, lastEventIdOf(request.context) ?? request.query.after ?? 0),
});

export async function watch(request: ApiRequest, id: string, after: number): Promise<Response> {
  const { context, mesh, caller } = request;
  const task = mesh.task(id);
  // A running task may be silent for long, and a refusal must come before the stream does.
  const { endedAt } = await task.get({ payloads: false });
  const stop = new AbortController();
  const leave = (): void => stop.abort();
  whenClosed(context, leave);
  const events = task.watch({ after, signal: stop.signal });
  const first = endedAt && (await events.next());
  // An EventSource opens any stream again when it ends. Only this makes it stop.
  if (first?.done) return new Response(null, { status: 204 });
  const { expiresAt } = caller as Partial<Ticket>;
  return streamEvents(request, { events, first, leave, expiresAt });
}
