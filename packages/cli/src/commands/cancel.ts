import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { note, print } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  defineClientCommand(program, "cancel", "Cancel a task and its descendants, and print its final state", [
    'reach cancel "$TASK_ID" --reason "no longer needed"',
  ])
    .argument("<id>", "the task")
    .option("--reason <text>", "why, for the task's error")
    .action(run);
}

function run(id: string, flags: ClientFlags & { reason?: string }): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const state = await mesh.task(id).cancel(flags.reason);
    if (flags.json) return printJson({ id, state });
    if (state !== "canceled") note("The task had already ended, and stays as it is.");
    await print(state);
  });
}
