import { defaultLimits } from "@agent-reach/protocol";
import type { VerbatimMesh } from "@agent-reach/sdk/verbatim";
import { type Command, Option } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { collect } from "../input/flag-values.ts";
import { warn } from "../output/streams.ts";
import { stopSignal } from "../stop-signal.ts";
import { withMesh } from "../with-mesh.ts";

interface McpFlags extends ClientFlags {
  mode?: string;
  only?: string[];
  except?: string[];
}

export function define(program: Command): void {
  defineClientCommand(program, "mcp", "Be an MCP server on stdio, with the mesh's capabilities as its tools", [
    "reach mcp --only 'order.*'",
    "reach mcp --mode find",
  ])
    .addOption(
      new Option("--mode <mode>", "a tool for each capability, or one to find and one to call (default: list)").choices(
        ["list", "find"],
      ),
    )
    .option("--only <pattern>", "offer only the capabilities that match (repeatable)", collect)
    .option("--except <pattern>", "leave out those that match (repeatable)", collect)
    .action(run);
}

async function run(flags: McpFlags): Promise<void> {
  const { selectionOf, serveOnStdio } = await import("@agent-reach/mcp/stdio");
  const selection = selectionOf(flags);
  await withMesh(flags, (mesh) =>
    serveOnStdio(mesh as VerbatimMesh, {
      selection,
      maxMessageBytes: defaultLimits.maxPayloadBytes,
      signal: stopSignal(),
      onTrouble: warn,
    }),
  );
}
