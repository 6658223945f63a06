import { ReachError, type Reason, reasons } from "@agent-reach/protocol";
import type { TaskHandle, TaskOptions } from "@agent-reach/sdk";
import { leaveRunning } from "@agent-reach/sdk/verbatim";
import { whenClosed } from "../../closing.ts";
import { eventsContent, streamEvents } from "../events/stream.ts";
import { watch } from "../events/watch.ts";
import { type ApiRequest, jsonReply, type Operation, operation, type Reply, type Schema } from "../operation.ts";
import { ref } from "../shapes.ts";
import { lastEventIdOf, optionsOf, patienceOf, wants } from "./options.ts";
import { accepted, fileContent, outcomeOf, outcomeReplies, statusOf } from "./outcome.ts";

const input = { schema: { description: "The task's input. An empty body is `null`." }, required: false };
const refusals: Reason[] = ["UNKNOWN_CAPABILITY", "INVALID_INPUT", "IDEMPOTENCY_CONFLICT", "QUEUE_FULL"];

export function callReplies(output: Schema, mayBeFile: boolean): Record<number, Reply> {
  return {
    ...outcomeReplies(output, { ...eventsContent, ...(mayBeFile && fileContent) }),
    204: { description: "No event follows `Last-Event-ID`." },
  };
}

export const call: Operation = operation({
  id: "call",
  method: "post",
  path: "/v1/call/{capability}",
  summary: "Run a task, and give its output or stream its events",
  headers: ["Reach-Options", "Idempotency-Key", "Prefer", "Last-Event-ID", "traceparent", "tracestate"],
  body: input,
  replies: callReplies({}, true),
  fails: reasons,
  async handle(request) {
    const { context, mesh, subject } = request;
    const options = optionsOf(context);
    const patienceMs = patienceOf(context);
    const streams = wants(context, "events");
    const after = streams ? lastEventIdOf(context) : undefined;
    if (after !== undefined) return resume(request, options, after);

    const stop = new AbortController();
    const leave = (): void => stop.abort(leaveRunning);
    // Whoever gave a key can come back for the task. Anybody else's would run for nobody.
    whenClosed(context, options.idempotencyKey === undefined ? () => stop.abort() : leave);
    const { id, hooks } = announcing(request);
    const given = { ...options, ...hooks, signal: stop.signal };
    if (streams) {
      const events = await withInput(request, (input) => mesh.stream(subject, input, given));
      // A refusal comes in place of the first event, while it can still be a status.
      return streamEvents(request, { events, first: await events.next(), leave });
    }
    const { output } = await withInput(request, (input) => ({ output: mesh.call(subject, input, given) }));
    return outcomeOf(request, { id, output, patienceMs, leave });
  },
});

export const submit: Operation = operation({
  id: "submit",
  method: "post",
  path: "/v1/submit/{capability}",
  summary: "Store a task, which waits for an agent for as long as it takes",
  headers: ["Reach-Options", "Idempotency-Key", "traceparent", "tracestate"],
  body: input,
  replies: { 202: jsonReply("It is stored.", ref("Task")) },
  fails: refusals,
  async handle(request) {
    const { id, duplicate } = await store(request, optionsOf(request.context));
    const task = { ...(await statusOf(request, id)), duplicate };
    return accepted(request, task);
  },
});

function store(request: ApiRequest, options: TaskOptions): Promise<TaskHandle> {
  const { hooks } = announcing(request);
  return withInput(request, (input) => request.mesh.submit(request.subject, input, { ...options, ...hooks }));
}

/** The same request again, after its stream broke. */
async function resume(request: ApiRequest, options: TaskOptions, after: number): Promise<Response> {
  if (options.idempotencyKey === undefined) {
    const advice = "resume at /v1/tasks/{id}/events, or send both requests with one Idempotency-Key";
    throw new ReachError("INVALID_ARGUMENT", `this request has Last-Event-ID, and would start another task; ${advice}`);
  }
  const { id, duplicate } = await store(request, options);
  return watch(request, id, duplicate ? after : 0);
}

/** Only the SDK is left holding the input, and it lets a large one go once that is uploaded. */
async function withInput<Started>(
  { context, parts }: ApiRequest,
  start: (input: unknown) => Started | Promise<Started>,
): Promise<Started> {
  return start(await parts.bodies.read(context));
}

/** Puts the task's id on whatever response follows. */
function announcing({ context, parts }: ApiRequest): { id: Promise<string>; hooks: TaskOptions } {
  const { outgoing } = context.env;
  const announce = (name: string, value: string): unknown => outgoing.headersSent || outgoing.setHeader(name, value);
  const hooks: TaskOptions = { onDuplicate: () => announce("reach-duplicate", "true") };
  const id = new Promise<string>((resolve) => {
    hooks.onStored = (taskId) => {
      parts.bodies.release(context);
      announce("reach-task-id", taskId);
      resolve(taskId);
    };
  });
  return { id, hooks };
}
