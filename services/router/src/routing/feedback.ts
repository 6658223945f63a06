import { type Principal, ReachError } from "@agent-reach/protocol";
import { FeedbackService } from "@agent-reach/protocol/feedback";
import { EvidenceService } from "@agent-reach/protocol/profile";
import { type Route, route } from "@agent-reach/service-kit";
import { demandRate } from "../access/task-rights.ts";
import type { Space } from "../space.ts";
import type { Spaces } from "../spaces.ts";
import { isFinal, stateOf } from "../task/record.ts";
import { observationOf } from "./observation.ts";

export function feedbackRoute(spaces: Spaces): Route {
  return route(FeedbackService, {
    giveFeedback: ({ taskId, score }, { principal }) => rate(spaces.of(principal), principal, taskId, score),
  });
}

async function rate(
  { scope, lookup, forms, profiles, canaries }: Space,
  principal: Principal,
  taskId: string,
  score: number,
): Promise<{ agent?: string; agentVersion?: string }> {
  if (!(score >= 0 && score <= 1)) {
    throw new ReachError("INVALID_ARGUMENT", `the score is ${score}; give a number from 0, useless, to 1, the best`);
  }
  const { task } = await lookup.find(taskId);
  demandRate(principal, task);
  const { record } = task;
  if (!isFinal(record.state)) {
    const message = `task ${taskId} is ${stateOf(task)}, and only a task that has ended can be scored; wait for its result`;
    throw new ReachError("INVALID_ARGUMENT", message, { taskId });
  }
  // An attempt after which the task went on did not decide it, and nor did any before a fallback's fixed output.
  const last = record.attempts.at(-1);
  const decisive = last && !last.next && (last.outcome === "succeeded") === (record.state === "succeeded");
  const observation = decisive
    ? observationOf(record, record.capability, forms.standardFor(record.capability))
    : undefined;
  if (!observation || observation.verdict === "refused") return {};
  const { capability, agent, agentVersion, upstream } = observation;
  const request = { performer: { capability, agent, agentVersion }, upstreamAgent: upstream, taskId, score };
  const { added } = await scope.registry.unary(EvidenceService.method.addRating, request, scope.callOptions);
  if (added) {
    canaries.rate(observation, score);
    scope.loops.run("reading profiles", profiles.refresh());
  }
  return { agent, agentVersion };
}
