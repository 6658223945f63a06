import { quote } from "@agent-reach/protocol";
import type { VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { collectList, wholeNumber } from "../input/flag-values.ts";
import { foundTable } from "../output/found.ts";
import { printJson } from "../output/json.ts";
import { printable } from "../output/printable.ts";
import { note, print, warn } from "../output/streams.ts";
import { withMeshAsTask } from "../with-mesh.ts";

interface FindFlags extends ClientFlags {
  limit?: number;
  only?: string[];
  except?: string[];
  offline?: boolean;
}

export function define(program: Command): void {
  defineClientCommand(program, "find", "Rank what you may call by how well it fits a request in plain words", [
    "reach find where is my parcel",
    `reach find "refund an order" --only 'order.*' --limit 3`,
  ])
    .argument("<text...>", "what you want done")
    .option("--limit <number>", "the most to show (default: 5)", wholeNumber(1, 100))
    .option("--only <pattern>", "rank only the capabilities that match (repeatable, or with commas)", collectList)
    .option("--except <pattern>", "leave out those that match (repeatable, or with commas)", collectList)
    .option("--offline", "also those that no live agent offers")
    .action(run);
}

function run(words: string[], flags: FindFlags): Promise<void> {
  const { limit, only, except, offline } = flags;
  return withMeshAsTask(flags, async (mesh) => {
    const { matches, warning } = await (mesh as VerbatimMesh).rank(words.join(" "), { limit, only, except, offline });
    if (warning) warn(warning);
    if (flags.json) return printJson(matches);
    if (matches.length > 0) return print(foundTable(matches));
    note(printable(await whyNothing(mesh as VerbatimMesh, flags)));
  });
}

async function whyNothing(mesh: VerbatimMesh, { only, except, offline }: FindFlags): Promise<string> {
  const elsewhere = `${offline ? "" : " or --offline"}, or see "reach capabilities".`;
  if (only && (await mesh.callable({ only, offline })).length === 0) {
    const pattern = `--only ${quote(only.join(","))} matches nothing that you may call`;
    return `${pattern}. A pattern covers a whole name, as 'order.*' does. Try another${elsewhere}`;
  }
  if (except && (await mesh.callable({ only, except, offline })).length === 0) {
    return `--except leaves nothing that you may call. Try another pattern${elsewhere}`;
  }
  return `Nothing that you may call fits that. Try other words${elsewhere}`;
}
