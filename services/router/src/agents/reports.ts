// What an instance reports, checked and put in the router's terms.
import {
  checkReference,
  isId,
  type Limits,
  maxAwaitedTasks,
  maxDependencies,
  maxDurationMs,
  maxErrorBytes,
  maxParents,
  namesBlobs,
  packPayload,
  parsePayload,
  shortened,
  toFailure,
} from "@agent-reach/protocol";
import type { Result, Suspension } from "@agent-reach/protocol/agent";
import type { Usage as UsageMessage } from "@agent-reach/protocol/task";
import type { Offering } from "../fleet/card.ts";
import type { Ending } from "../task/event.ts";
import { agentsFailure, failure } from "../task/failures.ts";
import type { Usage } from "../task/record.ts";

/** Keeps the sum over a task's attempts exact. */
const maxUsage = 1e13;

export function endingOf({ result, entryIds: named }: Result, offering: Offering | undefined, limits: Limits): Ending {
  if (result.case === "error") return { outcome: "failed", error: agentsFailure(result.value) };
  if (result.case === "released") return { outcome: "released" };
  if (result.case === "unstarted") return { outcome: "released", unstarted: true };
  if (result.case === "declined") {
    const message = `its handler declined it${result.value && `: ${shortened(result.value, maxErrorBytes)}`}`;
    return { outcome: "declined", error: failure("REJECTED", message, false) };
  }
  if (result.case === "deferred") {
    const afterMs = within(Number(result.value.afterMs), maxDurationMs);
    const message =
      shortened(result.value.message, maxErrorBytes) || `its handler asked for it to be retried in ${afterMs} ms`;
    return { outcome: "deferred", afterMs, error: failure("HANDLER_FAILED", message, true) };
  }
  if (result.case === "parked") {
    // Waking it at once is never wrong.
    return { outcome: "parked", awaited: idsOf(result.value.awaitedTaskIds, maxAwaitedTasks) ?? [] };
  }
  const payload = result.case === "output" ? result.value : undefined;
  const output = packPayload(payload);
  const entryIds = named.length > 0 ? named.slice(0, maxParents).filter(isId) : undefined;
  try {
    if (payload && namesBlobs(payload)) {
      checkReference("the output", payload, limits, "INVALID_OUTPUT");
      return { outcome: "succeeded", output, value: undefined, offering, entryIds };
    }
    const value = parsePayload("the output", output, limits.maxInlinePayloadBytes, "INVALID_OUTPUT");
    return { outcome: "succeeded", output, value, offering, entryIds };
  } catch (error) {
    return { outcome: "failed", error: toFailure(error) };
  }
}

export function awaitingOf({ suspended, awaitedTaskIds }: Suspension): string[] | undefined {
  return suspended && awaitedTaskIds.length > 0 ? idsOf(awaitedTaskIds, maxDependencies) : undefined;
}

function idsOf(named: string[], most: number): string[] | undefined {
  const ids = [...new Set(named)];
  return ids.length <= most && ids.every(isId) ? ids : undefined;
}

/** The ending that an event forces on its attempt, if watchers could not read it. */
export function endingForEvent(json: string, limits: Limits): Ending | undefined {
  try {
    parsePayload("a progress or delta event", json, limits.maxInlinePayloadBytes, "INVALID_OUTPUT");
    return undefined;
  } catch (error) {
    return { outcome: "failed", error: toFailure(error) };
  }
}

export function usageOf({ inputTokens, outputTokens, cost }: UsageMessage): Usage {
  return {
    inputTokens: within(Number(inputTokens), maxUsage),
    outputTokens: within(Number(outputTokens), maxUsage),
    cost: within(cost, maxUsage),
  };
}

function within(value: number, max: number): number {
  return value > 0 ? Math.min(value, max) : 0;
}
