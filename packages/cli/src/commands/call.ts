import { hasReason } from "@agent-reach/protocol";
import type { Command } from "commander";
import { defineClientCommand } from "../define-command.ts";
import { addSaveFlag, openSaver, type SaveFlags } from "../files/save.ts";
import { noInput } from "../input/no-input.ts";
import { addTaskFlags, noteDuplicate, readTask, type TaskFlags } from "../input/task-flags.ts";
import { noteWaitsForPeople } from "../operations/people-notes.ts";
import { printEvents } from "../output/events.ts";
import { Interrupted } from "../output/failure.ts";
import { printJson } from "../output/json.ts";
import { stopSignal } from "../stop-signal.ts";
import { withMeshAsTask } from "../with-mesh.ts";

export function define(program: Command): void {
  const command = defineClientCommand(program, "call", "Run a task and print its output as JSON; Ctrl-C cancels it", [
    `reach call text.clean '{"text":" hi "}'`,
    "reach call text.clean @input.json --timeout 5s --label order=123",
    "reach call image.resize --file photo.png --media-type image/png --save resized",
  ]).option("--stream", 'print its events as they come, as "reach watch" does');
  addTaskFlags(addSaveFlag(command)).action(run);
}

async function run(
  capability: string,
  argument: string | undefined,
  flags: TaskFlags & SaveFlags & { stream?: boolean },
): Promise<void> {
  const { input: stated, options } = await readTask(argument, flags);
  const save = await openSaver(flags);
  await withMeshAsTask(flags, async (mesh) => {
    const input = stated ?? (await noInput(mesh, capability));
    const signal = stopSignal();
    let duplicate = false;
    const onDuplicate = (id: string): void => {
      duplicate = true;
      noteDuplicate(id, flags);
    };
    const over = new AbortController();
    const onStored = flags.json ? undefined : (id: string) => void noteWaitsForPeople(mesh, id, over.signal);
    const given = { ...options, signal, onDuplicate, onStored };
    try {
      if (flags.stream) await printEvents(mesh.stream(capability, input, given), flags.json, save);
      else await printJson(await save(await mesh.call(capability, input, given)));
    } catch (error) {
      if (!signal.aborted || !hasReason(error, "CANCELED")) throw error;
      const fate = duplicate
        ? "the task, which an earlier call started, goes on"
        : "the mesh is asked to cancel the task";
      throw new Interrupted(`interrupted; ${fate}`, error.taskId);
    } finally {
      over.abort();
    }
  });
}
