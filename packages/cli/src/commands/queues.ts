import { quote } from "@agent-reach/protocol";
import type { Alert, QueueStatus } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { nameCell } from "../output/name-cell.ts";
import { formatDuration } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

interface Flags extends ClientFlags {
  capability?: string;
}

export function define(program: Command): void {
  defineClientCommand(program, "queues", "Show each capability's backlog, its instances, and what holds it up", [
    "reach queues",
    "reach queues --capability text.clean --json",
  ])
    .option("--capability <name>", "only this one")
    .action(run);
}

function run(flags: Flags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const { capability } = flags;
    const queues = await mesh.queues({ capability });
    if (flags.json) return printJson(queues);
    const alerts = await mesh.alerts();
    await printListing(
      ["CAPABILITY", "UNFINISHED", "QUEUED", "OLDEST", "INSTANCES", "BUSY SLOTS", "STATE"],
      queues.map((queue) => [
        nameCell(queue.capability),
        queue.unfinished,
        queue.queued,
        queue.oldest && formatDuration(queue.oldest.queuedMs),
        queue.instances,
        `${queue.busySlots}/${queue.slots}`,
        stateOf(queue, alerts),
      ]),
      capability === undefined
        ? "There is no capability whose tasks you may read. Start an agent first."
        : `${quote(capability)} is not registered, and has no tasks. See "reach capabilities".`,
    );
  });
}

function stateOf(
  { capability, paused, instances, breaker, queued, slots, busySlots }: QueueStatus,
  alerts: Alert[],
): string {
  const tripped = breaker?.trippedInstances.length ?? 0;
  const troubles = [
    paused && "paused",
    instances === 0 && "no instance",
    breaker?.trialAt && `breaker open for ${formatDuration(breaker.trialAt.getTime() - Date.now())}`,
    breaker?.state === "half_open" && "breaker half open",
    breaker?.state === "closed" && tripped > 0 && `${tripped} of ${instances} tripped`,
    queued > 0 && slots > 0 && busySlots >= slots && "all slots busy",
    ...alerts.filter((alert) => alert.capability === capability).map(({ kind }) => `${kind} alert`),
  ];
  return troubles.filter(Boolean).join(", ") || "ok";
}
