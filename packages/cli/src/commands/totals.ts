import { otherName, ReachError } from "@agent-reach/protocol";
import type { TotalsDimension, TotalsRow } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { someOf } from "../input/flag-values.ts";
import { parseMoment } from "../input/moment.ts";
import { describeUsage, formatCost } from "../output/budget.ts";
import { printJson } from "../output/json.ts";
import { nameCell } from "../output/name-cell.ts";
import { note, print, warn } from "../output/streams.ts";
import { type Cell, facts, table } from "../output/table.ts";
import { formatDuration } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

interface Flags extends ClientFlags {
  since?: Date;
  until?: Date;
  by?: TotalsDimension[];
  capability?: string;
  caller?: string;
  agent?: string;
}

const dimensions = ["time", "capability", "caller", "agent"] as const;
const headings = ["FOUND", "WAIT P95", "SUCCEEDED", "FAILED", "SUCCESS", "RETRIES", "RUN P95", "TOKENS", "COST"];

export function define(program: Command): void {
  defineClientCommand(program, "totals", "Sum what the mesh has done, with the four measures of reach", [
    "reach totals",
    "reach totals --since 7d --by caller,agent --capability text.clean",
  ])
    .option("--since <time>", "from this time, or this long ago (default: an hour before the end)", parseMoment)
    .option("--until <time>", "up to this time, or this long ago (default: now)", parseMoment)
    .option("--by <list>", `a row for each: ${dimensions.join(", ")} (default: capability)`, someOf(dimensions))
    .option("--capability <name>", "only this capability's")
    .option("--caller <name>", "only what this caller asked for")
    .option("--agent <name>", "only what this agent had a part in")
    .action(run);
}

function run(flags: Flags): Promise<void> {
  const { since, until, capability, caller, agent } = flags;
  const by = [...new Set(flags.by ?? (["capability"] as const))];
  const spanMs = since && (until?.getTime() ?? Date.now()) - since.getTime();
  if (since && (spanMs as number) <= 0) {
    const message = `--since (${since.toISOString()}) is not before ${until ? "--until" : "now"}; give an earlier time`;
    throw new ReachError("INVALID_ARGUMENT", message);
  }
  return withMesh(flags, async (mesh) => {
    const asked = { spanMs, until, capability, caller, agent };
    // Percentiles do not add up, so the whole is asked for too.
    const [totals, whole] = await Promise.all([mesh.totals({ ...asked, by }), mesh.totals(asked)]);
    const [overall] = whole.rows;
    if (flags.json) return printJson({ ...totals, overall });
    const span = `${totals.since.toISOString()} to ${totals.until.toISOString()}`;
    if (!overall)
      return note(`Nothing was counted from ${span}. Totals lag by a few seconds; --since looks further back.`);
    await print(facts({ span, ...measuresOf(overall) }));
    // A task has no agent as it is submitted, so beside agents its submit would be a row of its own.
    const hasSubmits = !by.includes("agent") && agent === undefined;
    const shown = totals.rows.filter((row) => isOfWork(row) || (hasSubmits && row.submitted > 0));
    const head = [...by.map((one) => one.toUpperCase()), ...(hasSubmits ? ["SUBMITTED"] : []), ...headings];
    const rows = shown.map((row) => [
      ...by.map((one) => nameOf(row, one)),
      ...(hasSubmits ? [row.submitted] : []),
      ...figuresOf(row),
    ]);
    if (rows.length > 0) await print(`\n${table([head, ...rows])}`);
    if (shown.some((row) => [row.capability, row.caller, row.agent].includes(otherName))) {
      note(
        `${otherName} stands for capabilities that nobody has registered, and for names past the limits of counting. "reach audit" has the names; try --kind refusal.`,
      );
    }
    if (totals.truncated) warn(`only the first ${totals.rows.length} rows are here; add a filter, or shorten the span`);
  });
}

function measuresOf(row: TotalsRow): Record<string, string> {
  const { found, unfound, waitMs, succeeded, contextHits, contextMisses, usage } = row;
  const among = (part: number, rest: number): string =>
    part + rest > 0 ? `${shareOf(part, rest)} (${part} of ${part + rest})` : "-";
  return {
    "found an agent": among(found, unfound),
    "time until taken": waitMs ? `${formatDuration(waitMs.p50)} median, ${formatDuration(waitMs.p95)} p95` : "-",
    succeeded: among(succeeded, failuresOf(row)),
    "context found": among(contextHits, contextMisses),
    usage: describeUsage(usage),
  };
}

function figuresOf(row: TotalsRow): Cell[] {
  const { found, unfound, waitMs, succeeded, retries, runMs, usage } = row;
  return [
    shareOf(found, unfound),
    waitMs && formatDuration(waitMs.p95),
    succeeded,
    failuresOf(row),
    shareOf(succeeded, failuresOf(row)),
    retries,
    runMs && formatDuration(runMs.p95),
    usage.inputTokens + usage.outputTokens,
    formatCost(usage.cost),
  ];
}

function failuresOf({ failed, timedOut }: TotalsRow): number {
  return failed + timedOut;
}

/** Rounded down, so that only all is 100%. */
function shareOf(part: number, rest: number): string | undefined {
  return part + rest > 0 ? `${Math.floor((1000 * part) / (part + rest)) / 10}%` : undefined;
}

function nameOf(row: TotalsRow, dimension: TotalsDimension): Cell {
  return dimension === "time" ? row.at?.toISOString() : nameCell(row[dimension] || "(none)");
}

/** Whether it has more than submits, and reads of context, for which the table has no column. */
function isOfWork(row: TotalsRow): boolean {
  const { found, unfound, succeeded, canceled, attempts, usage } = row;
  const used = usage.inputTokens + usage.outputTokens + usage.cost;
  return found + unfound + succeeded + failuresOf(row) + canceled + attempts + used > 0;
}
