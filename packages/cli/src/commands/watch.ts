import type { Mesh } from "@agent-reach/sdk";
import { type Command, Option } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { wholeNumber } from "../input/flag-values.ts";
import { printEvents } from "../output/events.ts";
import { printable } from "../output/printable.ts";
import { note, print } from "../output/streams.ts";
import { stopSignal } from "../stop-signal.ts";
import { watchTree } from "../watch/watch-tree.ts";
import { withMesh } from "../with-mesh.ts";

interface Flags extends ClientFlags {
  tree?: boolean;
  events?: boolean;
  after?: number;
}

export function define(program: Command): void {
  defineClientCommand(program, "watch", "Follow a task to its end, and fail if it does; Ctrl-C leaves it running", [
    `reach watch "$(reach submit text.clean '{"text":" hi "}')"`,
  ])
    .argument("<id>", "the task")
    .addOption(
      new Option("--tree", "draw it and all below it (the default on a terminal)").conflicts([
        "events",
        "json",
        "after",
      ]),
    )
    .option("--events", "print its events, a line for each (the default elsewhere)")
    .option("--after <seq>", "resume after this event, as numbered by --json", wholeNumber(0, Number.MAX_SAFE_INTEGER))
    .action(run);
}

function run(id: string, flags: Flags): Promise<void> {
  const { stdout } = process;
  // A terminal that nobody looks at, such as one of CI, may have no size.
  const canDraw = stdout.isTTY && process.env.TERM !== "dumb" && stdout.columns > 0 && stdout.rows > 0;
  const wantsEvents = flags.events || flags.json || flags.after !== undefined;
  const drawsTree = flags.tree || (canDraw && !wantsEvents);
  return withMesh(flags, (mesh) => (drawsTree ? followTree(mesh, id, canDraw) : followEvents(mesh, id, flags)));
}

async function followTree(mesh: Mesh, id: string, live: boolean): Promise<void> {
  const ending = await watchTree(mesh, id, {
    terminal: live ? process.stdout : undefined,
    print,
    signal: stopSignal(),
  });
  if (ending?.error) throw ending.error;
  if (ending) return;
  note(`reach: stopped watching; task ${printable(id)} goes on`);
  process.exitCode = 130;
}

async function followEvents(mesh: Mesh, id: string, { after, json }: Flags): Promise<void> {
  const task = mesh.task(id);
  await printEvents(task.watch({ after }), json);
  // The final event may be among those skipped, and the exit code must still tell of a failure.
  if (after !== undefined) await task.result();
}
