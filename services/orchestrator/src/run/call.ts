import type { Call, Template } from "@agent-reach/config/workflows";
import { ReachError, toFailure } from "@agent-reach/protocol";
import type { TaskHandle, TaskOptions } from "@agent-reach/sdk";
import { type UpstreamOption, upstream } from "@agent-reach/sdk/verbatim";
import { findTask, hadStarted } from "./children.ts";
import { failureFrom } from "./failures.ts";
import { type Outcome, type Site, stopped } from "./frame.ts";
import { idempotencyKeyAt } from "./keys.ts";
import { fromPayload, optionFrom, payloadFrom } from "./scope.ts";

/** A call that can be compensated is `awaited` whatever else fails, since to cancel it would leave its effect unknown. */
export async function call(site: Site, action: Call, awaited: boolean): Promise<Outcome> {
  const { run, region, key } = site;
  const joinedId = run.journal.joined.get(key);
  if (joinedId === undefined && region.halted && !(await hadStarted(site))) return stopped;
  let handle: TaskHandle;
  try {
    handle = joinedId === undefined ? await submit(site, action) : run.mesh.task(joinedId);
  } catch (error) {
    return failureFrom(run, error);
  }
  // A duplicate leaves no child to rejoin, and its idempotency key may have expired by the next replay.
  if (handle.duplicate) await run.journal.note({ type: "joined", key, taskId: handle.id });
  const own = joinedId === undefined && !handle.duplicate;
  let output: unknown;
  try {
    if (own) output = await (awaited ? handle.result() : region.resultUnlessWithdrawn(handle));
    else output = await joinedResult(site, handle);
  } catch (error) {
    run.task.signal.throwIfAborted();
    if (!(error instanceof ReachError)) throw error;
    return { state: "failed", error: toFailure(error), shown: own };
  }
  return { state: "succeeded", output: fromPayload(output), witness: own ? key : undefined };
}

/** A replay that was parked on a task which has ended would be woken at once, and might never get past it. */
async function joinedResult({ run }: Site, handle: TaskHandle): Promise<unknown> {
  const ended = run.task.attempt > 1 && (await findTask(run, handle.id))?.endedAt !== undefined;
  return ended ? run.mesh.unparked(handle.result()) : handle.result();
}

/** Unlike a call, a submit outwaits the deploy of an agent. */
function submit(site: Site, { capability, input, options }: Call): Promise<TaskHandle> {
  const { run, scope } = site;
  const payload = payloadFrom("the input", input, scope);
  const given: TaskOptions & UpstreamOption = optionsAt(site, options);
  if (site.upstream !== undefined) given[upstream] = { key: site.upstream };
  return run.task.submit(capability, payload, given);
}

export function optionsAt({ run, key, scope }: Site, options: Template | undefined): TaskOptions {
  const given = optionFrom<TaskOptions>(options, scope);
  if (typeof given?.idempotencyKey === "string") given.idempotencyKey = idempotencyKeyAt(key, given.idempotencyKey);
  // Left to itself, a child would carry the newest entry that the run has written, which depends on timing.
  return { context: run.contextId, ...given, key };
}
