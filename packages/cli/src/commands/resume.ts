import type { PauseTarget } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { addTargetFlags, describeTarget, resumeCommand, targetOf } from "../operations/pause-targets.ts";
import { printJson } from "../output/json.ts";
import { note, print } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  addTargetFlags(
    defineClientCommand(program, "resume", "End the pause on a capability, an agent, a trace or everything", [
      "reach resume --capability order.create",
    ]),
  ).action((flags: ClientFlags, command: Command) => run(targetOf(command), flags));
}

function run(target: PauseTarget, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const resumed = await mesh.resume(target);
    if (flags.json) return printJson(resumed);
    if (resumed.ended) await print(`resumed ${describeTarget(resumed.ended.target)}`);
    else note(`warning: there is no pause on ${describeTarget(target)}, so nothing changed; see "reach pause --list"`);
    for (const { target: other } of resumed.stillHeldBy) {
      note(`warning: ${describeTarget(other)} is still paused, until: ${resumeCommand(other)}`);
    }
  });
}
