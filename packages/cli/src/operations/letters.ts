import type { DeadLetter } from "@agent-reach/sdk";
import type { CommonFlags } from "../define-command.ts";
import { counted } from "../output/counted.ts";
import { printListing } from "../output/listing.ts";
import { note } from "../output/streams.ts";
import { excerpt } from "../output/table.ts";
import { formatAge } from "../output/times.ts";

export const noLetters = "No dead letters match.";

export function countLetters(count: number): string {
  return counted(count, "dead letter");
}

export function printLetters(letters: DeadLetter[], ifEmpty = noLetters): Promise<void> {
  return printListing(
    ["ID", "CAPABILITY", "REASON", "AGENT", "ATTEMPTS", "FAILED", "ERROR"],
    letters.map(({ id, capability, reason, agent, attempts, failedAt, message }) => [
      id,
      capability,
      reason,
      agent,
      attempts,
      formatAge(failedAt),
      excerpt(message),
    ]),
    ifEmpty,
  );
}

export function warnOfUnknownOutcomes(replayed: DeadLetter[], { json }: CommonFlags): void {
  const [first, ...others] = replayed.filter(({ reason }) => reason === "OUTCOME_UNKNOWN");
  if (!first) return;
  const warning =
    `task ${first.id}${others.length > 0 ? ` and ${others.length} more` : ""} ended with OUTCOME_UNKNOWN, ` +
    "so the effect may happen twice, unless the target drops a repeated request id";
  note(json ? JSON.stringify({ warning }) : `warning: ${warning}`);
}
