import { fromJson, holds } from "@agent-reach/config/expressions";
import type { NoticeTrigger } from "@agent-reach/config/workflows";
import {
  type FailureData,
  hasReason,
  type Limits,
  quote,
  ReachError,
  toFailure,
  toPayload,
} from "@agent-reach/protocol";
import { TaskSpecSchema } from "@agent-reach/protocol/task";
import { create } from "@bufbuild/protobuf";
import type { Submitter } from "../callers/submitter.ts";
import type { Lookup } from "../history/lookup.ts";
import type { Mandate } from "../rules/fences/authority.ts";
import type { Scope } from "../scope.ts";
import { derivedId, digestOf } from "../task/digest.ts";
import { joining } from "../telemetry/tracing.ts";
import { renderInput, triggerFailure } from "../workflows/failed-trigger.ts";
import type { Candidate } from "./appender.ts";
import { handedDown } from "./heritage.ts";
import type { NoticeData } from "./notice-log.ts";

export interface RunParts {
  scope: Pick<Scope, "namespace" | "limits">;
  lookup: Lookup;
  submitter: Submitter;
}

const caller = "reach.notice";

/**
 * Stores a workflow's run for a notice on its topic, once, unless its `if` says no. What is wrong with a run is no
 * fault of the publisher's, so it becomes a failed task. Only a lack of the mesh's own is thrown.
 */
export async function startRun(
  { scope, lookup, submitter }: RunParts,
  workflow: string,
  trigger: NoticeTrigger,
  mandate: Mandate,
  { notice, origin, version }: Candidate,
): Promise<void> {
  const id = derivedId(caller, scope.namespace, workflow, notice.id);
  // An earlier try may have stored the run so long ago that only history knows its id.
  if (version > 1 && (await exists(lookup, id))) return;
  const heritage = origin
    ? handedDown(origin, notice)
    : { ...joining(digestOf(notice.id), notice.traceContext), chain: [], requester: notice.publisher };
  let json: string | undefined;
  const submit = async (failure?: FailureData): Promise<void> => {
    try {
      if (!failure) json = inputOf(trigger, notice, scope.limits);
      if (json === undefined) return;
      const spec = create(TaskSpecSchema, { id, capability: workflow, input: toPayload(json) });
      await submitter.submit(
        spec,
        { namespace: scope.namespace, identity: caller },
        { triggered: true, heritage, mandate, failure },
      );
    } catch (error) {
      // The run is there, from a try that had another input for it.
      if (hasReason(error, "IDEMPOTENCY_CONFLICT")) return;
      if (failure || !(error instanceof ReachError) || error.reason === "UNAVAILABLE") throw error;
      const message = `the notice ${notice.id} on ${quote(notice.topic)} could not start it: ${error.message}`;
      const refusal = { ...toFailure(error), message };
      if (json !== undefined) return submit(refusal);
      json = `{"notice":${JSON.stringify(factsOf(notice)).slice(0, -1)},"data":${notice.json}}}`;
      await submit(triggerFailure(refusal));
    }
  };
  await submit();
}

/** Undefined if the notice is to start no run. */
function inputOf(trigger: NoticeTrigger, notice: NoticeData, limits: Limits): string | undefined {
  if (trigger.if === undefined && trigger.input === undefined) return notice.json;
  const variables = { notice: { ...factsOf(notice), data: fromJson(notice.json) } };
  if (trigger.if !== undefined && !holds(trigger.if, variables)) return undefined;
  return trigger.input === undefined ? notice.json : renderInput(trigger.input, variables, limits);
}

/** What expressions see of a notice, beside its data. */
function factsOf({ id, topic, publisher, atMs, taskId, traceId }: NoticeData): Record<string, string | null> {
  const publishedAt = new Date(atMs).toISOString();
  return { id, topic, publisher, publishedAt, taskId: taskId ?? null, traceId: traceId ?? null };
}

function exists(lookup: Lookup, id: string): Promise<boolean> {
  return lookup.find(id).then(
    () => true,
    (error) => (hasReason(error, "NOT_FOUND") ? false : Promise.reject(error)),
  );
}
