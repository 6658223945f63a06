import type { PauseTarget } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import {
  addTargetFlags,
  describeTarget,
  resumeCommand,
  type TargetFlags,
  targetOf,
  targetsIn,
} from "../operations/pause-targets.ts";
import { printJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { printable } from "../output/printable.ts";
import { note, print } from "../output/streams.ts";
import { formatMoment } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  addTargetFlags(
    defineClientCommand(program, "pause", "Start no more tasks of a capability, an agent, a trace or everything", [
      "reach pause --capability order.create",
      "reach pause --list",
    ]),
  )
    .option("--list", "list the pauses, and add none")
    .action((flags: TargetFlags & { list?: true }, command: Command) => {
      if (!flags.list) return pause(targetOf(command), flags);
      if (targetsIn(flags).length + command.args.length > 0) command.error("--list takes no target");
      return list(flags);
    });
}

function pause(target: PauseTarget, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const paused = await mesh.pause(target);
    if (flags.json) return printJson(paused);
    await print(`paused ${describeTarget(paused.target)}`);
    if (!paused.changed) note(`It already was, by ${printable(paused.pausedBy)} at ${formatMoment(paused.pausedAt)}.`);
    for (const warning of paused.warnings) note(`warning: ${printable(warning)}`);
    note(`What is running goes on, and new tasks wait until: ${resumeCommand(paused.target)}`);
  });
}

function list(flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const pauses = await mesh.pauses();
    if (flags.json) return printJson(pauses);
    await printListing(
      ["PAUSED", "BY", "SINCE"],
      pauses.map(({ target, pausedBy, pausedAt }) => [describeTarget(target), pausedBy, formatMoment(pausedAt)]),
      "Nothing is paused.",
    );
  });
}
