import type { PlanFailure } from "@agent-reach/protocol";
import { PermanentError } from "@agent-reach/sdk";

export function planFailure(code: PlanFailure, message: string, details?: unknown): PermanentError {
  return new PermanentError(message, { code, details });
}

/** As many whole characters as fit, and a mark if that is not all. */
export function shortened(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  return `${text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(maxBytes - 3)).read)}...`;
}
