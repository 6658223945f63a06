import { reasons } from "@agent-reach/protocol";
import type { DeadLetterFilter, DeadLetterSelection, Reason } from "@agent-reach/sdk";
import { type Command, InvalidArgumentError } from "commander";
import type { ClientFlags } from "../define-command.ts";
import { collectLabel, parseDuration } from "../input/flag-values.ts";

export interface FilterFlags extends ClientFlags {
  capability?: string;
  reason?: Reason;
  agent?: string;
  label?: Record<string, string>;
  since?: Date;
  until?: Date;
}

export interface SelectionFlags extends FilterFlags {
  all?: boolean;
  dryRun?: boolean;
}

export function addFilterFlags(command: Command): Command {
  return command
    .option("--capability <name>", "of this capability")
    .option("--reason <reason>", "that failed so, such as HANDLER_FAILED", parseReason)
    .option("--agent <name>", "last run by this agent")
    .option("--label <key=value>", "with this label (repeatable)", collectLabel)
    .option("--since <when>", "that failed since then: a duration ago, or a time with its zone", parseMoment)
    .option("--until <when>", "that failed by then", parseMoment);
}

export function addSelectionFlags(command: Command): Command {
  return addFilterFlags(command.argument("[ids...]", "the tasks"))
    .option("--all", "every dead letter")
    .option("--dry-run", "list them, and change nothing");
}

export function filterOf({ capability, reason, agent, label, since, until }: FilterFlags): DeadLetterFilter {
  return { capability, reason, agent, labels: label, since, until };
}

export function selectionOf(ids: string[], command: Command): DeadLetterSelection {
  // There they would be ignored, and more letters be acted on than was meant.
  const { json: _json, url: _url, namespace: _namespace, ...misplaced } = command.parent?.opts() ?? {};
  if (Object.keys(misplaced).length > 0) command.error(`filters go after "${command.name()}", which takes no pages`);
  const flags = command.opts<SelectionFlags>();
  const filter = filterOf(flags);
  const filtered = Object.values(filter).some((value) => value !== undefined);
  if ([ids.length > 0, filtered, flags.all].filter(Boolean).length !== 1) {
    command.error(`say which to ${command.name()} in just one way: by ids, by filters such as --capability, or --all`);
  }
  if (filtered) return filter;
  return flags.all ? { all: true } : { ids };
}

function parseReason(text: string): Reason {
  const reason = reasons.find((known) => known === text.trim().toUpperCase().replaceAll("-", "_"));
  if (reason) return reason;
  throw new InvalidArgumentError(`give one of ${reasons.join(", ")}`);
}

/** A time with no zone is refused: lists show UTC, and people think in their own. */
function parseMoment(text: string): Date {
  if (!/[-:/]/.test(text)) return new Date(Date.now() - parseDuration(text));
  const moment = new Date(/^\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+(Z|[+-]\d\d:?\d\d)$/.test(text.trim()) ? text.trim() : "");
  if (!Number.isNaN(moment.getTime())) return moment;
  throw new InvalidArgumentError("give a duration, such as 2h, or a time with its zone, such as 2030-01-31T09:00Z");
}

export const fromStartHelp = "reuse none of the steps and children that succeeded in the failed run";
