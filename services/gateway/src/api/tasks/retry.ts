import type { RetryOptions, TaskHandle } from "@agent-reach/sdk";
import { membersOf, soleMember } from "../json.ts";
import { type ApiRequest, jsonReply, type Operation, operation } from "../operation.ts";
import { ref } from "../shapes.ts";
import { accepted, statusOf } from "./outcome.ts";

/** What the routes that run a final task again have in common. `start` makes the new task. */
export function rerunning(
  start: (request: ApiRequest, options: RetryOptions) => Promise<TaskHandle>,
): Pick<Operation, "method" | "body" | "replies" | "fails" | "handle"> {
  return {
    method: "post",
    body: { schema: ref("RetryOptions"), required: false },
    replies: { 202: jsonReply("The new task, which is stored.", ref("Task")) },
    fails: ["UNKNOWN_CAPABILITY", "INVALID_INPUT", "IDEMPOTENCY_CONFLICT", "DEPENDENCY_FAILED", "BUDGET_EXCEEDED"],
    async handle(request) {
      const { context, parts } = request;
      const body = await parts.bodies.read(context, parts.limits.maxInlinePayloadBytes);
      const fromStart = body && soleMember(membersOf(body, '{"fromStart":true}'), "fromStart");
      const { id, duplicate } = await start(request, { fromStart } as RetryOptions);
      const task = { ...(await statusOf(request, id)), duplicate };
      return accepted(request, task, { "reach-task-id": id });
    },
  };
}

export const retryTask: Operation = operation({
  id: "retryTask",
  path: "/v1/tasks/{id}/retry",
  summary: "Run a final task again, as a new one that reuses what succeeded in it",
  ...rerunning(({ mesh, subject }, options) => mesh.retry(subject, options)),
});
