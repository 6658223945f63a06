// A run whose trigger's expression failed never had an input. It keeps what the expression saw in the place of one, so
// that a retry can ask the trigger again once the file is mended.
import { fromJson, holds, render, toJson, type Scope as Variables } from "@agent-reach/config/expressions";
import type { NoticeTrigger } from "@agent-reach/config/workflows";
import { type FailureData, type Limits, parsePayload, quote, ReachError } from "@agent-reach/protocol";
import type { RosterFollower } from "../fleet/roster-follower.ts";
import type { TaskRecord } from "../task/record.ts";

const code = "TRIGGER_FAILED";

export function triggerFailure(failure: FailureData): FailureData {
  return { ...failure, code };
}

/** A handler may give any code, and its error reaches the tasks that share its run or depend on it. */
export function triggerFailed({ error }: TaskRecord): boolean {
  return error?.code === code && ["INVALID_ARGUMENT", "INVALID_INPUT", "TOO_LARGE"].includes(error.reason);
}

export function renderInput(template: string, variables: Variables, { maxInlinePayloadBytes }: Limits): string {
  const { text } = toJson(render(template, variables), "the input", maxInlinePayloadBytes);
  // That counted characters, and the limit is in bytes.
  parsePayload("the input", text, maxInlinePayloadBytes, "INVALID_INPUT");
  return text;
}

/** The input that the workflow's latest version makes of what a failed run has kept. It throws if there is none. */
export async function askTriggerAgain(
  roster: RosterFollower,
  limits: Limits,
  { id, capability }: TaskRecord,
  kept: string,
): Promise<string> {
  const variables = fromJson(kept) as { notice?: { data: unknown } };
  const kind = variables.notice ? "notice" : "schedule";
  const workflow = (await roster.refresh()).policies.workflows.get(capability);
  const trigger: Omit<NoticeTrigger, "topic"> | undefined = workflow?.[kind];
  const refusal = (why: string): ReachError =>
    new ReachError("INVALID_ARGUMENT", `run ${id} never had an input, and ${why}`, { taskId: id });
  if (!trigger)
    throw refusal(`the workflow ${quote(capability)} no longer has a "${kind}" to make one; call it instead`);
  if (trigger.if !== undefined && !holds(trigger.if, variables)) {
    throw refusal(`its notice is not one that "if" now picks, so there is nothing to run`);
  }
  if (trigger.input !== undefined) return renderInput(trigger.input, variables, limits);
  return toJson(variables.notice?.data ?? null, "the input").text;
}
