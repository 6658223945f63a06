import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { print } from "../output/streams.ts";
import { describeTask } from "../output/task.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  defineClientCommand(program, "task", "Show a task: its state, attempts, and output, error or what it waits for", [
    'reach task "$TASK_ID"',
  ])
    .argument("<id>", "the task")
    .action((id: string, flags: ClientFlags) =>
      withMesh(flags, async (mesh) => {
        const task = await mesh.task(id).get();
        await (flags.json ? printJson(task) : print(describeTask(task)));
      }),
    );
}
