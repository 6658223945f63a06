import { auditKinds, auditOutcomes } from "@agent-reach/protocol";
import type { AuditFilter, AuditLine, Mesh } from "@agent-reach/sdk";
import type { Command } from "commander";
import { csvHeading, csvRow } from "../audit/csv.ts";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { oneOf, someOf, wholeNumber } from "../input/flag-values.ts";
import { parseMoment } from "../input/moment.ts";
import { printJsonLine, toJsonLine } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { printableJson } from "../output/printable.ts";
import { note, printPart } from "../output/streams.ts";
import { type Cell, excerpt } from "../output/table.ts";
import { formatDuration } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

interface AuditFlags extends ClientFlags, AuditFilter {
  format?: "table" | "jsonl" | "csv";
}

const tableLines = 50;
/** A table is laid out in memory. */
const maxTableLines = 10_000;

export function define(program: Command): void {
  defineClientCommand(program, "audit", "List tasks, refusals and administrative acts, newest first", [
    "reach audit --caller order-agent --since 2h",
    "reach audit --kind refusal --capability 'order.*'",
    "reach audit --since 2026-03-01 --format csv > audit.csv",
  ])
    .option("--since <when>", "from this long ago, such as 2h, or from this date or time", parseMoment)
    .option("--until <when>", "up to then", parseMoment)
    .option("--caller <identity>", "asked for by this identity")
    .option("--token-id <id>", "with the token that has this id")
    .option("--capability <pattern>", "tasks of this capability, refused ones too")
    .option("--act <name>", "this RPC, such as CreateToken")
    .option("--kind <kinds>", `any of these, with commas: ${auditKinds.join(", ")}`, someOf(auditKinds))
    .option("--outcome <outcomes>", `any of these: ${auditOutcomes.join(", ")}`, someOf(auditOutcomes))
    .option("--trace <id>", "in this trace, or the trace of this task")
    .option("--format <format>", "table (the default), jsonl (as --json) or csv", oneOf(["table", "jsonl", "csv"]))
    .option("--limit <number>", `at most this many (default: ${tableLines} in a table, else all)`, wholeNumber(1, 1e15))
    .action(run);
}

function run(flags: AuditFlags, command: Command): Promise<void> {
  const { since, until, caller, tokenId, capability, act, kind, outcome, trace, limit, json } = flags;
  const { format = json ? "jsonl" : "table" } = flags;
  if (json && format !== "jsonl") command.error(`--json does not go with --format ${format}`);
  if (format === "table" && (limit ?? 0) > maxTableLines) {
    command.error(`a table has at most ${maxTableLines} lines; for more, add --format jsonl or --format csv`);
  }
  const filter = { since, until, caller, tokenId, capability, act, kind, outcome, trace, limit };
  return withMesh(flags, async (mesh) => {
    if (format === "table") await printTable(mesh, filter);
    else if (format === "csv") await printCsv(mesh.audit(filter));
    else for await (const line of mesh.audit(filter)) await printJsonLine(line);
  });
}

async function printCsv(lines: AsyncIterable<AuditLine>): Promise<void> {
  // With the first row, so that a refused export writes nothing that could pass for an empty log.
  let heading = csvHeading;
  for await (const line of lines) {
    await printPart(heading + (process.stdout.isTTY ? printableJson(csvRow(line)) : csvRow(line)));
    heading = "";
  }
  await printPart(heading);
}

async function printTable(mesh: Mesh, { limit = tableLines, ...filter }: AuditFilter): Promise<void> {
  const rows: Cell[][] = [];
  for await (const line of mesh.audit({ ...filter, limit: limit + 1 })) rows.push(rowOf(line));
  const headings = ["TIME", "KIND", "WHO", "WHAT", "OUTCOME", "ATTEMPTS", "TOOK", "TRACE", "DETAILS"];
  await printListing(headings, rows.slice(0, limit), "Nothing matches.");
  if (rows.length > limit) note("For older ones, raise --limit, or add --format jsonl or --format csv for all.");
}

function rowOf(line: AuditLine): Cell[] {
  const { identity, address, outcome, reason, latencyMs, lastAt } = line;
  const given = line.arguments === undefined ? undefined : toJsonLine(line.arguments);
  return [
    line.at.toISOString(),
    line.kind,
    identity ?? (address && `(unknown, at ${address})`),
    excerpt(line.kind === "act" ? line.act : (line.capability ?? line.act)),
    reason ? `${outcome}: ${reason}` : outcome,
    line.attempts,
    latencyMs === undefined ? undefined : formatDuration(latencyMs),
    line.traceId,
    lastAt ? `${line.count} more, until ${lastAt.toISOString()}` : excerpt(line.message ?? given, 80),
  ];
}
