import { ReachError } from "@agent-reach/protocol";
import type { Verdict } from "../rules/questions/closing.ts";
import { misfit } from "../rules/questions/request.ts";

/** A reason becomes part of the task's error, which lives in its record. */
const maxReasonLength = 1000;

/** What answers an approval. */
export const verdictSchema = {
  type: ["boolean", "object"],
  properties: { approved: { type: "boolean" }, reason: { type: "string", maxLength: maxReasonLength } },
  required: ["approved"],
  additionalProperties: false,
};

export function asVerdict(value: unknown): Verdict | ReachError {
  const problem = misfit(verdictSchema, value, "answer");
  if (!problem) return typeof value === "boolean" ? { approved: value } : (value as Verdict);
  const forms = 'true, false, or {"approved":false,"reason":"why"}';
  return new ReachError("INVALID_INPUT", `an approval is answered with ${forms}, but ${problem}; it is still open`);
}
