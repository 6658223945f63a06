import { quote, ReachError } from "@agent-reach/protocol";
import type { AgentFilter, InstanceInfo, InstanceStatus, Mesh } from "@agent-reach/sdk";
import type { Command } from "commander";
import { closest } from "fastest-levenshtein";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { collect, someOf } from "../input/flag-values.ts";
import { capabilitiesOf, describeInstances } from "../output/instances.ts";
import { printJson, printJsonLine } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { printable } from "../output/printable.ts";
import { describeProfiles } from "../output/profiles.ts";
import { note, print } from "../output/streams.ts";
import { excerpt, table } from "../output/table.ts";
import { formatAge } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

interface AgentsFlags extends ClientFlags {
  capability?: string;
  tag?: string[];
  status?: InstanceStatus[];
  watch?: boolean;
}

const statuses: InstanceStatus[] = ["idle", "busy", "draining", "gone"];
const noProfile =
  "No profile yet. One appears a few seconds after its first task ends.\n" +
  'A probe that could not run leaves none: see "reach tasks --label reach.probe=NAME", with the name of the probe.';

export function define(program: Command): void {
  defineClientCommand(program, "agents", "List the agents' instances, or show one agent's with its profile", [
    "reach agents --capability text.clean --status idle,busy",
    "reach agents cleaner",
  ])
    .argument("[name]", "an agent")
    .option("--capability <name>", "that offer this capability")
    .option("--tag <tag>", "with this tag (repeatable)", collect)
    .option("--status <statuses>", `in any of these, with commas: ${statuses.join(", ")}`, someOf(statuses))
    .option("--watch", "print each one now and whenever it changes, until Ctrl-C")
    .action(run);
}

function run(name: string | undefined, flags: AgentsFlags): Promise<void> {
  const filter = { name, capability: flags.capability, tags: flags.tag, status: flags.status };
  return withMesh(flags, async (mesh) => {
    if (flags.watch) {
      if (!flags.json) note("Watching agents; Ctrl-C stops.");
      for await (const instance of mesh.watchAgents(filter)) {
        await (flags.json ? printJsonLine(instance) : print(describeChange(instance)));
      }
      return;
    }
    if (name !== undefined) return showAgent(mesh, name, filter, flags);
    const instances = await mesh.agents(filter);
    if (flags.json) return printJson(instances);
    await printListing(
      ["AGENT", "VERSION", "STATUS", "SLOTS", "INSTANCE", "SEEN", "CAPABILITIES"],
      instances.map((instance) => [
        instance.name,
        instance.version,
        instance.status,
        `${instance.active}/${instance.concurrency}`,
        instance.id,
        formatAge(instance.lastSeenAt),
        excerpt(capabilitiesOf(instance)),
      ]),
      'No agents match. Start one with mesh.serve() or "reach exec".',
    );
  });
}

async function showAgent(mesh: Mesh, name: string, filter: AgentFilter, { json }: AgentsFlags): Promise<void> {
  const { capability, tags, status } = filter;
  const [instances, profiles] = await Promise.all([mesh.agents(filter), mesh.profiles({ agent: name, capability })]);
  if (instances.length === 0 && (capability ?? tags ?? status) !== undefined) {
    throw new ReachError("NOT_FOUND", `no instance of the agent ${quote(name)} matches; see "reach agents"`);
  }
  if (instances.length + profiles.length === 0) await checkKnown(mesh, name);
  if (json) return printJson({ instances, profiles });
  const noInstances = printable(`No instance of ${quote(name)} is live, or has recently gone.`);
  await print(`${describeInstances(instances) || noInstances}\n\n${describeProfiles(profiles) || noProfile}`);
}

/** Its capabilities stay registered long after its instances have gone. */
async function checkKnown(mesh: Mesh, name: string): Promise<void> {
  const known = (await mesh.capabilities()).map(({ agent }) => agent);
  if (known.includes(name)) return;
  const nearest = known.length > 0 ? ` (the nearest is ${quote(closest(name, known))})` : "";
  throw new ReachError("NOT_FOUND", `no agent is named ${quote(name)}${nearest}; see "reach agents"`);
}

function describeChange({ status, id, name, version }: InstanceInfo): string {
  return table([[new Date().toISOString(), status.padEnd("draining".length), id, name, version]]);
}
