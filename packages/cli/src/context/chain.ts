import { type Command, Option } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson, toJson } from "../output/json.ts";
import { printableJson } from "../output/printable.ts";
import { print, printPart } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";
import { finderOf } from "./lineage/finder.ts";
import { gistOf, type Link } from "./lineage/link.ts";
import { drawMermaid } from "./lineage/mermaid.ts";
import { readOutline, readWhole } from "./lineage/read.ts";
import { describeTrail, followTrail, trailData } from "./lineage/trail.ts";
import { drawTree } from "./lineage/tree.ts";

interface ChainFlags extends ClientFlags {
  down?: boolean;
  mermaid?: boolean;
  find?: string;
}

export function defineChain(context: Command): void {
  defineClientCommand(context, "chain", "Draw an entry and all that it builds on, oldest first", [
    'reach context chain "$ENTRY_ID"',
    'reach context chain "$REPORT_ID" --find 4,200',
    'reach context chain "$SOURCE_ID" --down --mermaid',
  ])
    .argument("<id>", "the entry")
    .option("--down", "draw all that builds on it instead")
    .addOption(new Option("--mermaid", "print a Mermaid flowchart").conflicts("json"))
    .addOption(
      new Option("--find <text>", "say who introduced a figure or phrase, and how it travelled").conflicts("down"),
    )
    .action((id: string, _own, command: Command) => {
      const flags = command.optsWithGlobals<ChainFlags>();
      return flags.find === undefined ? draw(id, flags) : trace(id, flags.find, flags);
    });
}

function draw(id: string, flags: ChainFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    if (flags.json) return printEach(readWhole(mesh, id, flags.down), flags.down ? id : undefined);
    await print((flags.mermaid ? drawMermaid : drawTree)(await readOutline(mesh, id, flags.down), gistOf));
  });
}

/** A JSON array, an entry at a time. A failure before the first prints nothing. */
async function printEach(links: AsyncIterable<Link>, exceptId: string | undefined): Promise<void> {
  let before = "[";
  for await (const link of links) {
    if (link.id === exceptId) continue;
    await printPart(before + (process.stdout.isTTY ? printableJson(toJson(link)) : toJson(link)));
    before = ",";
  }
  await print(before === "[" ? "[]" : "]");
}

function trace(id: string, sought: string, flags: ChainFlags): Promise<void> {
  const finder = finderOf(sought);
  return withMesh(flags, async (mesh) => {
    const trail = await followTrail(readWhole(mesh, id), sought, finder);
    if (flags.json) return printJson(trailData(trail));
    await print(flags.mermaid ? drawMermaid(trail.carriers, trail.passageOf) : describeTrail(trail));
  });
}
