import type { Command } from "commander";
import { defineClientCommand } from "../define-command.ts";
import { noInput } from "../input/no-input.ts";
import { addTaskFlags, noteDuplicate, readTask, type TaskFlags } from "../input/task-flags.ts";
import { printJson } from "../output/json.ts";
import { print } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  const command = defineClientCommand(program, "submit", "Store a task and print its id, without waiting for it", [
    `reach submit text.clean '{"text":" hi "}' --delay 10m`,
    "reach submit order.create @order.json --delivery exactly_once --idempotency-key order-123",
  ]);
  addTaskFlags(command).action(run);
}

async function run(capability: string, argument: string | undefined, flags: TaskFlags): Promise<void> {
  const { input, options } = await readTask(argument, flags);
  await withMesh(flags, async (mesh) => {
    const { id, duplicate } = await mesh.submit(capability, input ?? (await noInput(mesh, capability)), options);
    if (duplicate && !flags.json) noteDuplicate(id, flags);
    await (flags.json ? printJson({ id, duplicate }) : print(id));
  });
}
