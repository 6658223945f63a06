import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { wholeNumber } from "../input/flag-values.ts";
import { printJson } from "../output/json.ts";
import { note, print } from "../output/streams.ts";
import { drawTrace } from "../output/task-tree.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  defineClientCommand(program, "trace", "Draw all that one request set off, with its usage", ['reach trace "$TASK_ID"'])
    .argument("<id>", "any task in the tree, or the trace's id")
    .option("--all", "give every task a line, however many are alike")
    .option("--limit <number>", "read at most this many tasks, the newest", wholeNumber(1, 1_000_000), 100_000)
    .action(run);
}

function run(id: string, flags: ClientFlags & { all?: boolean; limit: number }): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const { limit } = flags;
    const trace = await mesh.trace(id, { limit });
    if (flags.json) return printJson(trace);
    await print(drawTrace(trace, flags.all));
    if (trace.truncated) note(`Only the newest ${limit} tasks are shown and added up; raise --limit for more.`);
  });
}
