import type { Command } from "commander";
import { defineA2a } from "../attach/a2a.ts";
import { defineMcp } from "../attach/mcp.ts";
import { defineCommand } from "../define-command.ts";

/** One for each protocol, from a file in ../attach. */
const subcommands: ((attach: Command) => void)[] = [defineMcp, defineA2a];

export function define(program: Command): void {
  const attach = defineCommand(program, "attach", "Serve an outside server as an agent, until a signal or a drain", [
    "reach attach mcp --name files -- node file-server.js",
  ]);
  for (const defineSubcommand of subcommands) defineSubcommand(attach);
}
