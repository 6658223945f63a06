import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { printable } from "../output/printable.ts";
import { note, print } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  defineClientCommand(program, "drain", "Have an instance take no more work, finish what it has, and leave", [
    'reach drain "$INSTANCE_ID" --wait',
  ])
    .argument("<instance>", 'its id in "reach agents", or enough of the start to tell it from the others')
    .option("--wait", "exit only once it has left")
    .action(run);
}

function run(prefix: string, flags: ClientFlags & { wait?: boolean }): Promise<void> {
  return withMesh(flags, async (mesh) => {
    let drained = await mesh.drain(prefix);
    if (!flags.json) note(`Instance ${drained.instance} of ${printable(drained.agent)} is ${drained.status}.`);
    if (flags.wait && drained.status !== "gone") drained = await mesh.drain(drained.instance, { wait: true });
    await (flags.json ? printJson(drained) : print(drained.status));
  });
}
