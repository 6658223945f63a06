import type { Target } from "@agent-reach/mcp/attach";
import { quote, ReachError } from "@agent-reach/protocol";
import { connect } from "@agent-reach/sdk";
import type { Command } from "commander";
import { defineClientCommand } from "../define-command.ts";
import { checkCommand } from "../exec/check-command.ts";
import { collect, parseDuration } from "../input/flag-values.ts";
import { printable } from "../output/printable.ts";
import { note, relay } from "../output/streams.ts";
import { serveUntilStopped } from "../serving.ts";
import { connectOptionsOf } from "../with-mesh.ts";
import { type AgentFlags, agentNameOf, withAgentFlags } from "./agent-flags.ts";
import { type CredentialFlags, headersOf, outsideUrl, withCredentialFlags } from "./outside-url.ts";

interface McpFlags extends AgentFlags, CredentialFlags {
  env?: string[];
  only?: string[];
  except?: string[];
  patience?: number;
}

const defaultPatienceMs = 30_000;

export function defineMcp(attach: Command): void {
  const command = defineClientCommand(attach, "mcp", "Offer the tools of an MCP server as capabilities", [
    "reach attach mcp --name files --env FILES_KEY -- node file-server.js",
    "reach attach mcp https://tools.example.com/mcp --name tools --bearer-env TOOLS_TOKEN",
  ])
    .usage("[options] <server-url> | [options] -- <command...>")
    .argument("<server...>", "the server's URL, or the program that serves on stdio and its arguments")
    .option("--env <variable>", "a variable to pass on to the program, or NAME=VALUE (repeatable)", collect)
    .option("--only <pattern>", "offer only the tools that match (repeatable)", collect)
    .option("--except <pattern>", "leave out those that match (repeatable)", collect)
    .option(
      "--patience <duration>",
      "how long a server can be silent before it has hung (default: 30s)",
      parseDuration,
    );
  withCredentialFlags(withAgentFlags(command)).action(run);
}

async function run(server: string[], flags: McpFlags): Promise<void> {
  const target = await targetOf(server, flags);
  const { patience: patienceMs = defaultPatienceMs, only, except } = flags;
  if (patienceMs < 100 || patienceMs > 86_400_000) throw refusal("--patience must be from 100ms to 1d");
  const onTrouble = (message: string): void => note(printable(`reach: ${message}`));
  const { attach, Link } = await import("@agent-reach/mcp/attach");
  // MCP's SDK parses all JSON, so a verbatim connection would keep nothing intact.
  const mesh = await connect(connectOptionsOf(flags));
  const link = new Link(target, { patienceMs, onTrouble });
  try {
    const { client } = await link.open();
    // Names such as "mcp-servers/everything" end with what tells them apart.
    const name = await agentNameOf(mesh, flags, client.getServerVersion()?.name.split("/").at(-1) ?? "");
    const { card, follow } = attach(mesh, link, { name, prefix: flags.prefix ?? `${name}.`, only, except, onTrouble });
    await serveUntilStopped(mesh, flags, card, follow);
  } finally {
    await Promise.all([link.close(), mesh.close()]);
  }
}

async function targetOf([first = "", ...args]: string[], flags: McpFlags): Promise<Target> {
  if (/^[a-z][a-z\d+.-]*:\/\//i.test(first)) {
    if (args.length > 0 || flags.env) throw refusal("a server at a URL takes no arguments and no --env");
    return { url: outsideUrl("the server's URL", first), headers: headersOf(flags) };
  }
  if (flags.bearerEnv !== undefined || flags.headerEnv) {
    throw refusal("headers are for a server at a URL; give a program its secrets with --env");
  }
  await checkCommand(first);
  return { command: first, args, env: Object.fromEntries((flags.env ?? []).map(variableOf)), onStderr: relay };
}

function variableOf(given: string): [string, string] {
  const [, name, stated] = /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(given) ?? [];
  if (!name) throw refusal("--env takes a variable's name, without $, or NAME=VALUE");
  const value = stated ?? process.env[name];
  // What does not look like a name is probably the secret itself.
  if (value === undefined) throw refusal(`--env: ${/^[A-Z_]+\d?$/.test(name) ? quote(name) : "a variable"} is not set`);
  const token = process.env.REACH_TOKEN?.trim();
  if (/^REACH_(\w+_)?(TOKEN|KEY)/.test(name) || (token && value.includes(token))) {
    throw refusal(`--env ${name} would give the server the mesh's credentials; it needs none, so leave it out`);
  }
  return [name, value];
}

function refusal(message: string): ReachError {
  return new ReachError("INVALID_ARGUMENT", message);
}
