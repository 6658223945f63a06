import { isId, quote, ReachError, shellWord } from "@agent-reach/protocol";
import type { Mesh } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { counted } from "../output/counted.ts";
import { Interrupted } from "../output/failure.ts";
import { printJson, toJson } from "../output/json.ts";
import { note, print } from "../output/streams.ts";
import { stopSignal } from "../stop-signal.ts";
import { withMesh } from "../with-mesh.ts";

type Held = Awaited<ReturnType<Mesh["context"]["export"]>>;

export function defineTransfer(context: Command): void {
  defineClientCommand(context, "export", "Write entries, their files and boards out, for another mesh to import", [
    "reach context export --out all.jsonl",
    "reach context export --project launch | reach context import - --url staging:8478",
    'reach context export "$ENTRY_ID" --out lineage.jsonl',
  ])
    .argument("[ids...]", "only these entries and their ancestors (default: the whole namespace)")
    .option("--project <name>", "only this project's entries, their ancestors and its board")
    .option("--out <file>", "write to this file, which appears only once it is whole (default: stdout)")
    .action((ids: string[], _own, command: Command) => exportTo(ids, command.optsWithGlobals()));
  defineClientCommand(context, "import", "Check a whole export, and then store it; a repeat changes nothing", [
    "reach context import all.jsonl",
  ])
    .argument("<file>", "an export, or - for stdin")
    .option("--dry-run", "only check it, and say what would be stored")
    .action((file: string, _own, command: Command) => importFrom(file, command.optsWithGlobals()));
}

function exportTo(ids: string[], flags: ClientFlags & { project?: string; out?: string }): Promise<void> {
  const path = ids.find((id) => !isId(id) && /[./\\]/.test(id));
  if (path !== undefined) {
    const nextStep = `to write to that file, use --out ${shellWord(path)}`;
    throw new ReachError("INVALID_ARGUMENT", `${quote(path)} is not an entry's id; ${nextStep}`);
  }
  return withMesh(flags, async (mesh) => {
    const file = flags.out === "-" ? undefined : flags.out;
    // Stopping in good order is what removes an unfinished file.
    const signal = file === undefined ? undefined : stopSignal();
    const scope = { ids: ids.length > 0 ? ids : undefined, project: flags.project, signal };
    const held = await mesh.context.export(file ?? process.stdout, scope).catch((error) => {
      throw signal?.aborted ? new Interrupted("the export was stopped, and no file was written") : error;
    });
    if (flags.json) return file === undefined ? note(toJson(held)) : printJson(held);
    note(`Exported ${describe(held)}.`);
    if (held.placeholders === 0) return;
    note(
      `Hidden from you, and so exported as placeholders: ${entries(held.placeholders)}. ` +
        "An export with the --identity of one who may see them can fill them in.",
    );
  });
}

function importFrom(file: string, flags: ClientFlags & { dryRun?: boolean }): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const summary = await mesh.context.import(file === "-" ? process.stdin : file, { dryRun: flags.dryRun });
    if (flags.json) return printJson(summary);
    const { added, unchanged, filled, erased, uncompared, placeholders } = summary;
    const others = Object.entries({ "already there": unchanged, "filled in": filled, erased });
    const outcomes = [`${added} new`, ...others.flatMap(([what, count]) => (count > 0 ? `${count} ${what}` : []))];
    await print(`${flags.dryRun ? "would import" : "imported"} ${describe(summary)}: ${outcomes.join(", ")}`);
    if (placeholders > 0)
      note(`The file has only placeholders for ${entries(placeholders)}, hidden from its exporter.`);
    if (uncompared > 0) note(`Already there but hidden from you, and so not compared: ${entries(uncompared)}.`);
  });
}

const entries = (count: number): string => counted(count, "entry", "entries");

function describe({ entries: count, blobs, boards, boardChanges }: Held): string {
  const parts = [entries(count)];
  if (blobs > 0) parts.push(counted(blobs, "blob"));
  if (boards > 0) parts.push(`${counted(boardChanges, "change")} of ${counted(boards, "board")}`);
  return parts.join(", ");
}
