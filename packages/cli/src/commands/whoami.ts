import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { printable } from "../output/printable.ts";
import { describeRights } from "../output/rights.ts";
import { print } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  defineClientCommand(program, "whoami", "Show who the mesh takes you to be, and what you may do", [
    "reach whoami",
  ]).action(run);
}

function run(flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const self = await mesh.whoami();
    if (flags.json) return printJson(self);
    const may = self.rights
      ? `token ${self.tokenId}: ${describeRights(self.rights)}`
      : "authentication is off, so anybody may do anything";
    await print([`${self.identity} in the namespace ${self.namespace}`, may].map(printable).join("\n"));
  });
}
