import { traceContextOf } from "@agent-reach/protocol";
import type { Inquiry } from "../callers/inquiries.ts";
import { partOf } from "./steps.ts";
import { isSampled, joining, nested, tracingBelow } from "./tracing.ts";

/** Gives a new task its place among spans and, if it begins a chain, its trace and the chain's sampling. */
export const placeInTrace: Inquiry = ({ parent, arbitrates, retryOf }, draft, spec, { scope }) => {
  const sender = traceContextOf(spec.traceContext);
  const sampler = scope.spans?.sampler;
  const above = parent?.task?.record;
  if (parent || arbitrates) {
    if (above) draft.tracing = nested(above.traceId, tracingBelow(above, "attempt"), sender);
    if (parent?.task && draft.tracing?.exported) draft.tracing.partOf = partOf(parent.task);
  } else if (draft.chain) {
    draft.tracing = nested(draft.traceId, draft.tracing, sender, sampler);
  } else if (retryOf || spec.detachedFrom) {
    const left = retryOf ? tracingBelow(retryOf, "task")?.above : (sender?.traceparent ?? draft.tracing?.link);
    const link = left && isSampled(left) ? left : undefined;
    draft.tracing = sampler?.(draft.traceId, undefined) ? { exported: true, link } : undefined;
  } else {
    if (sender) Object.assign(draft, joining(draft.traceId, sender));
    draft.tracing = nested(draft.traceId, undefined, sender, sampler);
  }
  return undefined;
};
