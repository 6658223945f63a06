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
    .action((id: string, flags: ClientFlags & { after?: number }) =>
      withMesh(flags, (mesh) => printEvents(mesh.task(id).watch({ after: flags.after }), flags.json)),
    );
}
