import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { formatDeadline } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  defineClientCommand(program, "schedules", "List the workflows that start by the clock, and when each is next due", [
    "reach schedules",
  ]).action(run);
}

function run(flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const schedules = await mesh.schedules();
    if (flags.json) return printJson(schedules);
    await printListing(
      ["WORKFLOW", "CRON", "TIME ZONE", "NEXT", "LAST RUN"],
      schedules.map(({ workflow, cron, timeZone, nextAt, last }) => [
        workflow,
        cron,
        timeZone,
        nextAt ? formatDeadline(nextAt) : "never",
        last?.taskId,
      ]),
      'No workflow has a schedule. Give one a "schedule", and run "reach apply".',
    );
  });
}
