import { quote, ReachError } from "@agent-reach/protocol";
import type { InstanceInfo, InstanceStatus } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { collect, someOf } from "../input/flag-values.ts";
import { printJson, printJsonLine } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { note, print } from "../output/streams.ts";
import { excerpt, facts, nameList, table } from "../output/table.ts";
import { formatAge, formatMoment } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

interface AgentsFlags extends ClientFlags {
  capability?: string;
  tag?: string[];
  status?: InstanceStatus[];
  watch?: boolean;
}

const statuses: InstanceStatus[] = ["idle", "busy", "draining", "gone"];

export function define(program: Command): void {
  defineClientCommand(program, "agents", "List the agents' instances, or show one agent's in full", [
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
    const instances = await mesh.agents(filter);
    if (name !== undefined && instances.length === 0) {
      throw new ReachError("NOT_FOUND", `no instance of the agent ${quote(name)} matches; see "reach agents"`);
    }
    if (flags.json) return printJson(instances);
    if (name !== undefined) return print(instances.map(describe).join("\n\n"));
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

function capabilitiesOf({ capabilities }: InstanceInfo): string {
  return nameList(capabilities.map(({ name }) => name));
}

function describeChange({ status, id, name, version }: InstanceInfo): string {
  return table([[new Date().toISOString(), status.padEnd("draining".length), id, name, version]]);
}

function describe(instance: InstanceInfo): string {
  return facts({
    agent: `${instance.name} ${instance.version}`,
    description: instance.description,
    instance: instance.id,
    status: `${instance.status}, ${instance.active} of ${instance.concurrency} slots in use`,
    capabilities: capabilitiesOf(instance),
    tags: nameList(instance.tags),
    metadata: Object.keys(instance.metadata).length > 0 ? JSON.stringify(instance.metadata) : undefined,
    host: instance.host,
    pid: instance.pid || undefined,
    attached: formatMoment(instance.attachedAt),
    "last seen": formatMoment(instance.lastSeenAt),
  });
}
