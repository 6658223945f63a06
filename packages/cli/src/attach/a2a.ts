import { connect } from "@agent-reach/sdk";
import type { Command } from "commander";
import { defineClientCommand } from "../define-command.ts";
import { collect } from "../input/flag-values.ts";
import { printable } from "../output/printable.ts";
import { note } from "../output/streams.ts";
import { serveUntilStopped } from "../serving.ts";
import { connectOptionsOf } from "../with-mesh.ts";
import { type AgentFlags, agentNameOf, withAgentFlags } from "./agent-flags.ts";
import { type CredentialFlags, headersOf, outsideUrl, withCredentialFlags } from "./outside-url.ts";

interface A2aFlags extends AgentFlags, CredentialFlags {
  allowOrigin?: string[];
}

export function defineA2a(attach: Command): void {
  const command = defineClientCommand(attach, "a2a", "Offer the skills of an A2A agent as capabilities", [
    "reach attach a2a https://agents.example.com/travel --name travel --bearer-env TRAVEL_TOKEN",
  ])
    .argument("<agent-url>", "the agent's URL, or its card's")
    .option("--allow-origin <origin>", "another origin that its card or a redirect may lead to (repeatable)", collect);
  withCredentialFlags(withAgentFlags(command)).action(run);
}

async function run(address: string, flags: A2aFlags): Promise<void> {
  const url = outsideUrl("the agent's URL", address);
  const origins = (flags.allowOrigin ?? []).map((origin) => outsideUrl("--allow-origin", origin).origin);
  const headers = headersOf(flags);
  const { attach, findRemote } = await import("@agent-reach/a2a/attach");
  const remote = await findRemote({ url, origins, headers });
  // A2A's SDK parses all JSON, so a verbatim connection would keep nothing intact.
  const mesh = await connect(connectOptionsOf(flags));
  try {
    const name = await agentNameOf(mesh, flags, remote.card.name);
    const onTrouble = (message: string): void => note(printable(`reach: ${message}`));
    const attachment = await attach(mesh, remote, { name, prefix: flags.prefix ?? `${name}.`, onTrouble });
    await serveUntilStopped(mesh, flags, attachment.card).finally(attachment.close);
  } finally {
    await mesh.close();
  }
}
