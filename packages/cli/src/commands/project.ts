import { quote } from "@agent-reach/protocol";
import type { Project } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand, defineCommand } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { printable } from "../output/printable.ts";
import { print } from "../output/streams.ts";
import { formatAge } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  const project = defineCommand(program, "project", "List projects, and end them", ["reach project close launch"]);
  defineClientCommand(project, "list", "List the projects, with their entries by retention", [
    "reach project list",
  ]).action((_own, command: Command) => list(command.optsWithGlobals()));
  defineClientCommand(project, "close", 'End a project, so that its entries with the retention "project" are removed', [
    "reach project close launch",
  ])
    .argument("<name>", "the project")
    .action((name: string, _own, command: Command) => close(name, command.optsWithGlobals()));
  defineClientCommand(project, "reopen", "Let a closed project keep entries again", ["reach project reopen launch"])
    .argument("<name>", "the project")
    .action((name: string, _own, command: Command) => reopen(name, command.optsWithGlobals()));
}

/** The largest count is the one at which counting stopped. */
function figure({ entries, countsCapped }: Project, count: number): string {
  return countsCapped && count >= Math.max(...Object.values(entries)) ? `${count}+` : `${count}`;
}

function countEntries(project: Project, count: number): string {
  return `${figure(project, count)} ${count === 1 ? "entry" : "entries"}`;
}

function list(flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const projects = await mesh.projects();
    if (flags.json) return printJson(projects);
    await printListing(
      ["NAME", "STATE", "TRANSIENT", "PROJECT", "PERMANENT", "BOARD"],
      projects.map((project) => {
        const { name, closedAt, entries, hasBoard } = project;
        const counts = [entries.transient, entries.project, entries.permanent].map((count) => figure(project, count));
        return [name, closedAt ? `closed ${formatAge(closedAt)}` : "open", ...counts, hasBoard ? "yes" : "no"];
      }),
      'There are no projects. One begins with its first entry, as in "reach context write --project NAME".',
    );
  });
}

function close(name: string, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const project = await mesh.closeProject(name);
    if (flags.json) return printJson(project);
    const { transient, project: due, permanent } = project.entries;
    const going =
      due === 0
        ? 'It has no entry with the retention "project" to remove.'
        : `${countEntries(project, due)} will be removed, unless a task or a kept entry needs ${due === 1 ? "it" : "them"}.`;
    const others = transient + permanent;
    const staying = others === 0 ? "" : ` That leaves ${countEntries(project, others)} of another retention.`;
    const board = project.hasBoard ? " Its board stays, and can only be read." : "";
    await print(printable(`The project ${quote(name)} is closed. ${going}${staying}${board}`));
  });
}

function reopen(name: string, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const project = await mesh.reopenProject(name);
    if (flags.json) return printJson(project);
    const kept = countEntries(project, project.entries.project);
    await print(printable(`The project ${quote(name)} is open, and keeps ${kept} with the retention "project".`));
  });
}
