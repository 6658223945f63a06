import type { Mesh } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { printable } from "../output/printable.ts";
import { note, print } from "../output/streams.ts";
import { formatDuration, formatMoment } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

interface ReleaseFlags extends ClientFlags {
  capability?: string;
  list?: true;
}

const shown = (name: string): string => printable(JSON.stringify(name));

export function define(program: Command): void {
  defineClientCommand(program, "release [caller]", "Let a caller go on that is held for passing its usual rate", [
    "reach release order-agent",
    "reach release --list",
  ])
    .option("--capability <name>", "for this capability alone")
    .option("--list", "list the held callers, and release none")
    .action((caller: string | undefined, flags: ReleaseFlags, command: Command) => {
      if (flags.list && (caller ?? flags.capability) !== undefined)
        command.error("--list takes no caller or capability");
      if (!flags.list && caller === undefined) command.error("name the caller to release; --list shows who is held");
      return withMesh(flags, (mesh) => (caller === undefined ? list(mesh, flags) : release(mesh, caller, flags)));
    });
}

async function release(mesh: Mesh, caller: string, { capability, json }: ReleaseFlags): Promise<void> {
  const ended = await mesh.releaseCaller(caller, { capability });
  if (json) return printJson(ended);
  for (const surge of ended) await print(`released ${shown(caller)} for ${shown(surge.capability)}`);
  if (ended.length > 0) return;
  const where = capability === undefined ? "" : ` for ${shown(capability)}`;
  note(`warning: ${shown(caller)} is not held${where}, so nothing changed; see "reach release --list"`);
}

async function list(mesh: Mesh, { json }: ReleaseFlags): Promise<void> {
  const held = await mesh.heldCallers();
  if (json) return printJson(held);
  await printListing(
    ["CALLER", "CAPABILITY", "CALLS", "USUALLY", "IN", "SINCE"],
    held.map(({ caller, capability, calls, usualCalls, windowMs, at }) => [
      caller,
      capability,
      calls,
      usualCalls,
      formatDuration(windowMs),
      formatMoment(at),
    ]),
    "Nobody is held.",
  );
}
