import type { ContextEntry } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand, defineCommand } from "../define-command.ts";
import { collect } from "../input/flag-values.ts";
import { readJson } from "../input/read-json.ts";
import { printJson, toJsonLine } from "../output/json.ts";
import { print } from "../output/streams.ts";
import { excerpt, facts, table } from "../output/table.ts";
import { formatMoment } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

interface WriteFlags extends ClientFlags {
  type?: string;
  summary?: string;
  tag?: string[];
  parent?: string[];
}

export function define(program: Command): void {
  const writeExample = `reach context write '{"goal":"compare the offers"}' --type task_goal`;
  const context = defineCommand(program, "context", "Write and read the entries that agents share", [writeExample]);
  defineClientCommand(context, "write", "Store an entry and print its id", [writeExample])
    .argument("<content>", "JSON, @file, or - for stdin")
    .option(
      "--type <type>",
      "task_goal, partial_result, final_result, user_feedback, decision, artifact, note (the default), or your own",
    )
    .option("--summary <text>", "a line that stands for the content")
    .option("--tag <tag>", "a tag (repeatable)", collect)
    .option("--parent <entry-id>", "an entry that it builds on (repeatable)", collect)
    .action((content: string, _own, command: Command) => write(content, command.optsWithGlobals()));
  defineClientCommand(context, "get", "Show an entry", ['reach context get "$ENTRY_ID"'])
    .argument("<id>", "the entry")
    .action((id: string, _own, command: Command) => get(id, command.optsWithGlobals()));
  defineClientCommand(context, "chain", "List an entry and all that it builds on, oldest first", [
    'reach context chain "$ENTRY_ID"',
  ])
    .argument("<id>", "the entry")
    .action((id: string, _own, command: Command) => chain(id, command.optsWithGlobals()));
}

async function write(argument: string, flags: WriteFlags): Promise<void> {
  const content = new JsonText(await readJson("the content", argument));
  const { type, summary, tag, parent } = flags;
  await withMesh(flags, async (mesh) => {
    const entry = await mesh.context.write({ type, content, summary, tags: tag, parents: parent });
    await (flags.json ? printJson(entry) : print(entry.id));
  });
}

function get(id: string, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const entry = await mesh.context.get(id);
    await (flags.json ? printJson(entry) : print(describe(entry)));
  });
}

function describe(entry: ContextEntry): string {
  return facts({
    id: entry.id,
    type: entry.type,
    summary: entry.summary,
    tags: entry.tags.join(", "),
    parents: entry.parents.join(", "),
    author: entry.author,
    task: entry.taskId,
    trace: entry.traceId,
    created: formatMoment(entry.createdAt),
    content: toJsonLine(entry.content),
  });
}

function chain(id: string, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const entries = await mesh.context.chain(id);
    if (flags.json) return printJson(entries);
    const numbers = new Map(entries.map((entry, index) => [entry.id, index + 1]));
    const rows = entries.map((entry) => [
      numbers.get(entry.id),
      entry.type,
      entry.author,
      excerpt(entry.parents.map((parent) => numbers.get(parent) ?? parent).join(","), 30),
      entry.id,
      excerpt(entry.summary || toJsonLine(entry.content)),
    ]);
    await print(table([["#", "TYPE", "AUTHOR", "PARENTS", "ID", "SUMMARY"], ...rows]));
  });
}
