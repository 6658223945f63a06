import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { wholeNumber } from "../input/flag-values.ts";
import { printEvents } from "../output/events.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  defineClientCommand(program, "watch", "Follow a task to its end, and fail if it does; Ctrl-C leaves it running", [
    `reach watch "$(reach submit text.clean '{"text":" hi "}')"`,
  ])
    .argument("<id>", "the task")
    .option("--after <seq>", "resume after this event, as numbered by --json", wholeNumber(0, Number.MAX_SAFE_INTEGER))
    .action(run);
}

function run(id: string, flags: ClientFlags & { after?: number }): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const task = mesh.task(id);
    await printEvents(task.watch({ after: flags.after }), flags.json);
    // The final event may be among those skipped, and the exit code must still tell of a failure.
    if (flags.after !== undefined) await task.result();
  });
}
