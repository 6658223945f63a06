import { checkedToken, defaultNamespace, defaultPort } from "@agent-reach/protocol";
import type { Command } from "commander";

export interface CommonFlags {
  json?: boolean;
}

export interface ClientFlags extends CommonFlags {
  url?: string;
  namespace?: string;
  identity?: string;
}

/** A command with what all of them have: examples in its help, and `--json`. */
export function defineCommand(parent: Command, usage: string, description: string, examples: string[]): Command {
  return parent
    .command(usage)
    .description(description)
    .option("--json", "print JSON for programs, errors included")
    .addHelpText(
      "after",
      `\nExample${examples.length > 1 ? "s" : ""}:\n${examples.map((line) => `  ${line}`).join("\n")}`,
    );
}

/** A command that talks to a running mesh. */
export function defineClientCommand(parent: Command, usage: string, description: string, examples: string[]): Command {
  return (
    defineCommand(parent, usage, description, examples)
      .option(
        "--url <host:port>",
        `the mesh; several routers with commas (default: REACH_URL, or 127.0.0.1:${defaultPort})`,
      )
      .option("--namespace <name>", `the namespace (default: REACH_NAMESPACE, the token's, or "${defaultNamespace}")`)
      .option("--token <token>", "for a mesh with authentication on; other users can see a flag (default: REACH_TOKEN)")
      // Through the environment, so that what a command starts has it too.
      .on("option:token", (token: string) => {
        process.env.REACH_TOKEN = checkedToken("--token", token);
      })
      .option("--identity <name>", 'who is asking, where authentication is off (default: REACH_IDENTITY, or "cli")')
  );
}
