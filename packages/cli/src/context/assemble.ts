import type { Mesh } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { wholeNumber } from "../input/flag-values.ts";
import { printJson } from "../output/json.ts";
import { printableLines } from "../output/printable.ts";
import { note, printPart } from "../output/streams.ts";
import { facts } from "../output/table.ts";
import { withMesh } from "../with-mesh.ts";

interface AssembleFlags extends ClientFlags {
  maxTokens: number;
  query?: string;
  encoding?: string;
}

type Assembly = Awaited<ReturnType<Mesh["context"]["assemble"]>>;

const listedIds = 3;

export function defineAssemble(context: Command): void {
  defineClientCommand(context, "assemble", "Print an entry's lineage as a prompt, within a budget of tokens", [
    'reach context assemble "$ENTRY_ID" --max-tokens 2000',
    'reach context assemble "$ENTRY_ID" --max-tokens 2000 --query "battery cost" > prompt.txt',
  ])
    .argument("<id>", "the entry")
    .requiredOption("--max-tokens <count>", "the budget, which the text never passes", wholeNumber(1, 2 ** 32 - 1))
    .option("--query <text>", "favour the entries that have these words")
    .option("--encoding <name>", "count in o200k_base (the default) or cl100k_base")
    .action((id: string, _own, command: Command) => assemble(id, command.optsWithGlobals()));
}

function assemble(id: string, flags: AssembleFlags): Promise<void> {
  const { maxTokens, query, encoding } = flags;
  return withMesh(flags, async (mesh) => {
    const assembly = await mesh.context.assemble(id, { maxTokens, query, encoding });
    if (flags.json) return printJson(assembly);
    // A program gets exactly the text that was counted.
    await printPart(process.stdout.isTTY ? printableLines(assembly.text, "") : assembly.text);
    note(account(assembly, maxTokens));
  });
}

function account(assembly: Assembly, maxTokens: number): string {
  return facts({
    tokens: `${assembly.tokens} of ${maxTokens}, in ${assembly.encoding}`,
    whole: some(assembly.whole),
    summarized: some(assembly.summarized),
    erased: some(assembly.erased),
    "left out": some(assembly.leftOut, assembly.leftOutCount),
    hidden: assembly.hasHiddenLinks ? "part of the lineage, from this identity" : undefined,
  });
}

function some(ids: string[], count: number = ids.length): string | undefined {
  if (count === 0) return undefined;
  return `${count}: ${ids.slice(0, listedIds).join(", ")}${count > listedIds ? ", … (--json lists more)" : ""}`;
}
