import { hasReason, ReachError } from "@agent-reach/protocol";
import type { ConfigChange, ConfigOutcome } from "@agent-reach/sdk";
import type { CommonFlags } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { printable } from "../output/printable.ts";
import { note, print } from "../output/streams.ts";
import { lineDiff } from "./line-diff.ts";

export interface ChangeFlags extends CommonFlags {
  dryRun?: boolean;
}

export const titleOf = ({ action, kind, name }: ConfigChange): string => printable(`${action} ${kind} ${name}`);

/** A document's lines. Whatever `printable` escapes in them is within quotes, so they are still the same YAML. */
export const linesOf = (yaml = ""): string[] => yaml.split("\n").slice(0, -1).map(printable);

export async function printOutcome(outcome: ConfigOutcome, { json, dryRun }: ChangeFlags): Promise<void> {
  if (json) return printJson({ ...outcome, dryRun: dryRun === true });
  noteWarnings(outcome);
  await print(describeOutcome(outcome, dryRun));
}

export function noteWarnings({ warnings }: ConfigOutcome): void {
  for (const { file, line, column, message } of warnings) {
    note(printable(`${file}:${line}:${column}: warning: ${message}`));
  }
}

export function describeOutcome({ version, changes }: ConfigOutcome, dryRun = false): string {
  if (changes.length === 0) return `no change from version ${version}`;
  if (!dryRun) return [...changes.map(titleOf), `version ${version} is in force`].join("\n");
  const diffs = changes.map((change) =>
    [titleOf(change), ...lineDiff(linesOf(change.before), linesOf(change.after))].join("\n"),
  );
  return [...diffs, `this was a dry run; version ${version} stays in force`].join("\n\n");
}

/** A refusal's details repeat its message for programs, so people are spared them. */
export function forReader(error: unknown, { json }: CommonFlags): unknown {
  return !json && hasReason(error, "INVALID_ARGUMENT") ? new ReachError(error.reason, error.message) : error;
}
