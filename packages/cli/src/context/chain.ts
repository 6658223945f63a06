import { hasReason } from "@agent-reach/protocol";
import type { Mesh } from "@agent-reach/sdk";
import { type Command, Option } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { printJson } from "../output/json.ts";
import { print } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";
import { finderOf } from "./lineage/finder.ts";
import { gistOf, type Link } from "./lineage/link.ts";
import { drawMermaid } from "./lineage/mermaid.ts";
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
    if (flags.json) return printJson(await mesh.context[flags.down ? "descendants" : "chain"](id));
    const walk = (content: boolean): Promise<Link[]> =>
      flags.down ? withDescendants(mesh, id, content) : mesh.context.chain(id, { content });
    // Contents can be large, and are drawn only in place of a summary.
    const outline = await walk(false);
    const links = outline.some((link) => link.summary === "" && !link.erasedAt) ? await walk(true) : outline;
    await print((flags.mermaid ? drawMermaid : drawTree)(links, gistOf));
  });
}

async function withDescendants({ context }: Mesh, id: string, content: boolean): Promise<Link[]> {
  const start = await context.get(id, { content }).catch((error: unknown): Link => {
    if (hasReason(error, "PERMISSION_DENIED")) return { id, parents: [], hidden: true };
    throw error;
  });
  return [start, ...(await context.descendants(id, { content }))];
}

function trace(id: string, sought: string, flags: ChainFlags): Promise<void> {
  const finder = finderOf(sought);
  return withMesh(flags, async (mesh) => {
    const trail = followTrail(await mesh.context.chain(id), sought, finder);
    if (flags.json) return printJson(trailData(trail));
    await print(flags.mermaid ? drawMermaid(trail.carriers, trail.passageOf) : describeTrail(trail));
  });
}
