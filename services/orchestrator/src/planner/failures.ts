import type { PlanFailure } from "@agent-reach/protocol";
import { PermanentError } from "@agent-reach/sdk";

export function planFailure(code: PlanFailure, message: string, details?: unknown): PermanentError {
  return new PermanentError(message, { code, details });
}
