import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson, toJsonLine } from "../output/json.ts";
import { print } from "../output/streams.ts";
import { excerpt, table } from "../output/table.ts";
import { withMesh } from "../with-mesh.ts";

export function defineChain(context: Command): void {
  defineClientCommand(context, "chain", "List an entry and all that it builds on, oldest first", [
    'reach context chain "$ENTRY_ID"',
  ])
    .argument("<id>", "the entry")
    .action((id: string, _own, command: Command) => chain(id, command.optsWithGlobals()));
}

function chain(id: string, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const entries = await mesh.context.chain(id);
    if (flags.json) return printJson(entries);
    const numbers = new Map(entries.map((entry, index) => [entry.id, index + 1]));
    const rows = entries.map((entry) => [
      numbers.get(entry.id),
      entry.type,
      entry.author,
      excerpt(entry.parents.map((parent) => numbers.get(parent) ?? parent).join(","), 30),
      entry.id,
      excerpt(entry.hidden ? "(hidden)" : entry.summary || toJsonLine(entry.content)),
    ]);
    await print(table([["#", "TYPE", "AUTHOR", "PARENTS", "ID", "SUMMARY"], ...rows]));
  });
}
