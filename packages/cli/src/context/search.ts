import { shellWord } from "@agent-reach/protocol";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { collect, wholeNumber } from "../input/flag-values.ts";
import { parseMoment } from "../input/moment.ts";
import { warnOfCommas } from "../input/name-lists.ts";
import { printJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { note, warn } from "../output/streams.ts";
import type { Cell } from "../output/table.ts";
import { formatAge } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";
import { gistOf } from "./lineage/link.ts";
import { lacksSummary, readStart } from "./lineage/read.ts";

interface SearchFlags extends ClientFlags {
  type?: string[];
  tag?: string[];
  agent?: string;
  project?: string;
  trace?: string;
  parent?: string;
  since?: Date;
  until?: Date;
  limit?: number;
  page?: string;
}

export function defineSearch(context: Command): void {
  defineClientCommand(context, "search", "Find entries by their words, or list the newest", [
    'reach context search "which offer is cheapest?"',
    "reach context search --type decision --since 2h",
  ])
    .argument("[words...]", "plain text, in English or Chinese")
    .option("--type <type>", "of this type (repeatable: any of them)", collect)
    .option("--tag <tag>", "with this tag (repeatable: all of them)", collect)
    .option("--agent <name>", "written by this agent or identity")
    .option("--project <name>", "in this project")
    .option("--trace <trace-id>", "written in this trace")
    .option("--parent <entry-id>", "that builds directly on this entry")
    .option("--since <time>", "written then or later: 2h (ago), 2026-03-01 or 2026-03-01T09:30Z", parseMoment)
    .option("--until <time>", "written before then", parseMoment)
    .option("--limit <number>", "at most this many (default: 20)", wholeNumber(1, 1000))
    .option("--page <token>", "go on from where the same search stopped")
    .action((words: string[], _own, command: Command) => search(words.join(" "), command.optsWithGlobals()));
}

function search(query: string, flags: SearchFlags): Promise<void> {
  const { type, tag, agent, project, trace, parent, since, until, limit, page } = flags;
  const filters = { type, tag, agent, project, traceId: trace, parent, since, until, limit, page };
  return withMesh(flags, async (mesh) => {
    const found = await mesh.context.search(query, { ...filters, content: flags.json === true });
    if (found.entries.length === 0) warnOfCommas({ "--type": type, "--tag": tag });
    if (flags.json) return printJson(found);
    if (found.warning) warn(found.warning);
    const rows: Cell[][] = [];
    for (const entry of found.entries) {
      const content = lacksSummary(entry) ? await readStart(mesh, entry.id) : undefined;
      rows.push([entry.id, entry.type, entry.author, formatAge(entry.createdAt), gistOf({ ...entry, content })]);
    }
    await printListing(["ID", "TYPE", "AUTHOR", "CREATED", "SUMMARY"], rows, "No entries match.");
    if (!found.next) return;
    // "2h" would be another time by the next page, and so another search.
    const times = Object.entries({ since, until }).map(([flag, time]) =>
      time ? ` --${flag} ${time.toISOString()}` : "",
    );
    note(`For more, add --page ${shellWord(found.next)}${times.join("")}`);
  });
}
