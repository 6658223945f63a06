// A call from inside a handler is made as that task's agent, and only while the attempt lasts.
import type { Principal } from "@agent-reach/protocol";
import type { Publisher } from "../notices/origins.ts";
import type { Spaces } from "../spaces.ts";
import { currentAttempt } from "../task/attempt.ts";

export async function verified(spaces: Spaces, principal: Principal): Promise<Principal> {
  const { attempt } = principal;
  if (!attempt) return principal;
  const { record, agent } = currentAttempt(attempt, await spaces.of(principal).reader.task(attempt.taskId), principal);
  return { ...principal, identity: agent, attempt: { ...attempt, traceId: record.traceId, project: record.project } };
}

export async function publisherOf(spaces: Spaces, principal: Principal): Promise<Publisher> {
  const { namespace, grant, attempt } = principal;
  if (!attempt) return principal;
  const { record, agent } = currentAttempt(attempt, await spaces.of(principal).reader.task(attempt.taskId), principal);
  return { namespace, identity: agent, grant, task: record };
}
