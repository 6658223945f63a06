import type { Command } from "commander";
import { defineClientCommand } from "../define-command.ts";
import { addTaskFlags, readTask, type TaskFlags } from "../input/task-flags.ts";
import { printJson } from "../output/json.ts";
import { print } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  const command = defineClientCommand(program, "submit", "Store a task and print its id, without waiting for it", [
    `reach submit text.clean '{"text":" hi "}' --delay 10m`,
  ]);
  addTaskFlags(command).action(run);
}

async function run(capability: string, argument: string | undefined, flags: TaskFlags): Promise<void> {
  const { input, options } = await readTask(argument, flags);
  await withMesh(flags, async (mesh) => {
    const { id } = await mesh.submit(capability, input, options);
    await (flags.json ? printJson({ id }) : print(id));
  });
}
