import { quote, ReachError } from "@agent-reach/protocol";
import type { CapabilityOffering } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { printable } from "../output/printable.ts";
import { describeProfiles } from "../output/profiles.ts";
import { print } from "../output/streams.ts";
import { excerpt, facts } from "../output/table.ts";
import { formatMoment } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  const capabilities = defineClientCommand(
    program,
    "capabilities",
    "List what can be called, or show one with its schemas and profiles",
    ["reach capabilities", "reach capabilities text.clean"],
  )
    .argument("[name]", "a capability")
    .action(list);
  defineClientCommand(capabilities, "forget", "Make a capability that no live agent offers unknown again", [
    "reach capabilities forget text.clean --version 1.0.0",
  ])
    .argument("<name>", "the capability")
    .option("--version <version>", "only this version")
    .action((name: string, _own, command: Command) => forget(name, command.optsWithGlobals()));
}

function list(name: string | undefined, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const offerings = await mesh.capabilities(name);
    if (name !== undefined && offerings.length === 0) {
      throw new ReachError("UNKNOWN_CAPABILITY", `no agent has registered ${quote(name)}; see "reach capabilities"`);
    }
    if (flags.json) return printJson(offerings);
    if (name !== undefined) {
      const profiles = describeProfiles(await mesh.profiles({ capability: name }), "agent");
      return print([...offerings.map(describe), profiles].filter(Boolean).join("\n\n"));
    }
    await printListing(
      ["CAPABILITY", "VERSION", "AGENT", "LIVE", "DESCRIPTION"],
      offerings.map((offer) => [
        offer.name,
        offer.version,
        offer.agent,
        offer.liveInstances,
        excerpt(offer.description),
      ]),
      'No capabilities are registered. Start an agent with mesh.serve() or "reach exec".',
    );
  });
}

function describe(offering: CapabilityOffering): string {
  return facts({
    capability: `${offering.name} ${offering.version}`,
    description: offering.description,
    agent: `${offering.agent} ${offering.agentVersion}`,
    "live instances": offering.liveInstances,
    "last seen": formatMoment(offering.lastSeenAt),
    idempotent: offering.idempotent ? "yes" : undefined,
    confidence: offering.confidence,
    input: JSON.stringify(offering.inputSchema) ?? "any JSON",
    output: JSON.stringify(offering.outputSchema) ?? "any JSON",
    examples: offering.examples.map((example) => JSON.stringify(example)).join("  "),
  });
}

function forget(name: string, flags: ClientFlags & { version?: string }): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const versions = await mesh.forgetCapability(name, flags.version);
    await (flags.json ? printJson({ name, versions }) : print(printable(`forgot ${name} ${versions.join(", ")}`)));
  });
}
