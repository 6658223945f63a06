// What an instance reports, checked and put in the router's terms.
import { jsonOf, type Limits, parsePayload, toFailure } from "@agent-reach/protocol";
import type { Result } from "@agent-reach/protocol/agent";
import type { Offering } from "../fleet/card.ts";
import type { Ending } from "../task/event.ts";
import { agentsFailure } from "../task/failures.ts";

export function endingOf({ result }: Result, offering: Offering | undefined, limits: Limits): Ending {
  if (result.case === "error") return { outcome: "failed", error: agentsFailure(result.value) };
  if (result.case === "released" || result.case === "unstarted") return { outcome: "released" };
  const output = jsonOf(result.case === "output" ? result.value : undefined);
  try {
    const value = parsePayload("the output", output, limits.maxInlinePayloadBytes, "INVALID_OUTPUT");
    return { outcome: "succeeded", output, value, offering };
  } catch (error) {
    return { outcome: "failed", error: toFailure(error) };
  }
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
