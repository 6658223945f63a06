import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { addSaveFlag, openSaver, type SaveFlags } from "../files/save.ts";
import { printJson } from "../output/json.ts";
import { print } from "../output/streams.ts";
import { describeTask } from "../output/task.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  const command = defineClientCommand(
    program,
    "task",
    "Show a task: its state, attempts, and output, error or what it waits for",
    ['reach task "$TASK_ID"'],
  );
  addSaveFlag(command)
    .argument("<id>", "the task")
    .action((id: string, flags: ClientFlags & SaveFlags) =>
      withMesh(flags, async (mesh) => {
        const save = await openSaver(flags);
        const task = await mesh.task(id).get();
        task.input = await save(task.input);
        task.output = await save(task.output);
        await (flags.json ? printJson(task) : print(describeTask(task)));
      }),
    );
}
