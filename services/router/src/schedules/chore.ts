import { render, toJson, type Scope as Variables } from "@agent-reach/config/expressions";
import type { Schedule } from "@agent-reach/config/workflows";
import { type FailureData, hasReason, ReachError, toFailure, toPayload } from "@agent-reach/protocol";
import { PayloadSchema, TaskSpecSchema } from "@agent-reach/protocol/task";
import type { Listing } from "@agent-reach/store";
import { create } from "@bufbuild/protobuf";
import type { Chore, ChoreParts } from "../chores.ts";
import { derivedId } from "../task/digest.ts";
import { triggerFailure } from "../workflows/failed-trigger.ts";
import { latestDue, nextDue } from "./due.ts";
import { readPlan, replacing, sameTiming, scheduleTimer, ticketOf, timerOf } from "./stored.ts";

/** The caller of a scheduled run. */
const scheduler = "reach.schedule";

/** Every replica comes to the same id. Ids are for one namespace, but the trace's, which comes of it, is not. */
export function runIdOf(namespace: string, workflow: string, dueAt: number): string {
  return derivedId(scheduleTimer, namespace, workflow, String(dueAt));
}

/** Starts the latest run that is due, passing over any before it, and sets the timer for the next. */
export const startScheduledRun: Chore = async (parts, workflow) => {
  const { scope, reader, committer, roster, planner } = parts;
  const plan = await readPlan(reader, workflow);
  // While the registry is away, nobody can have changed the schedule.
  await roster.tryRefresh();
  const schedule = roster.current.policies.workflows.get(workflow)?.schedule;
  const now = scope.store.now();
  if (plan?.dueAt === undefined) return void (await committer.commit(replacing(workflow, plan, plan, now)));
  if (!schedule || !sameTiming(plan, schedule)) return planner.align();
  if (plan.dueAt > now) {
    // Another replica has dealt with this time. A try that failed here may have brought the next one's timer forward.
    const { guards } = replacing(workflow, plan);
    return void (await committer.commit({ guards, writes: [{ op: "add", ...timerOf(workflow), score: plan.dueAt }] }));
  }
  const dueAt = latestDue(plan, plan.dueAt, now);
  const started = await submitRun(parts, workflow, schedule, dueAt, ticketOf(workflow, plan.dueAt));
  // Whoever used the ticket may have done so for an earlier time than this one, which is then still to come.
  const lastAt = started ? dueAt : plan.dueAt;
  await committer.commit(replacing(workflow, plan, { ...plan, dueAt: nextDue(plan, lastAt), lastAt }, now));
};

/** False if the ticket is gone, and the task is not there. A refusal has no caller to go to, so it is a failed task. */
async function submitRun(
  { scope, submitter, roster }: ChoreParts,
  workflow: string,
  schedule: Schedule,
  dueAt: number,
  ticket: Listing,
): Promise<boolean> {
  const spec = create(TaskSpecSchema, { id: runIdOf(scope.namespace, workflow, dueAt), capability: workflow });
  const mandate = { tokenId: roster.current.policies.appliers.get(workflow) };
  const variables = { schedule: { at: new Date(dueAt).toISOString() } };
  const submit = async (failure?: FailureData): Promise<boolean> => {
    try {
      if (!failure) spec.input = create(PayloadSchema, toPayload(inputOf(schedule, variables)));
      await submitter.submit(spec, { namespace: scope.namespace, identity: scheduler }, { ticket, mandate, failure });
      return true;
    } catch (error) {
      // The task is there, from a replica that had another input for it.
      if (hasReason(error, "IDEMPOTENCY_CONFLICT")) return true;
      if (hasReason(error, "VERSION_CONFLICT")) return false;
      if (failure || !(error instanceof ReachError) || error.reason === "UNAVAILABLE") throw error;
      if (spec.input) return submit(toFailure(error));
      spec.input = create(PayloadSchema, toPayload(JSON.stringify(variables)));
      return submit(triggerFailure(toFailure(error)));
    }
  };
  return submit();
}

function inputOf({ input }: Schedule, variables: Variables): string {
  if (input === undefined) return "null";
  return toJson(render(input, variables), "the schedule's input").text;
}
