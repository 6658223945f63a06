import { ReachError } from "@agent-reach/protocol";
import type { ContextEntry, Retention } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { addSaveFlag, openSaver, type SaveFlags } from "../files/save.ts";
import { addFileFlags, type FileFlags, readValue } from "../files/send.ts";
import { collect, oneOf } from "../input/flag-values.ts";
import { warnOfCommas } from "../input/name-lists.ts";
import { printJson, toShownJson } from "../output/json.ts";
import { print, warn } from "../output/streams.ts";
import { facts, nameList } from "../output/table.ts";
import { formatDeadline, formatMoment } from "../output/times.ts";
import { withMesh, withMeshAsTask } from "../with-mesh.ts";

interface WriteFlags extends ClientFlags, FileFlags {
  type?: string;
  summary?: string;
  tag?: string[];
  parent?: string[];
  project?: string;
  retention?: Retention;
  visibleTo?: string[];
  id?: string;
}

const retentions: Retention[] = ["transient", "project", "permanent"];

export const writeExample = `reach context write '{"goal":"compare the offers"}' --type task_goal`;

export function defineWrite(context: Command): void {
  const examples = [
    writeExample,
    "reach context write --text @notes.txt",
    "reach context write --file offer.pdf --media-type application/pdf --type artifact",
  ];
  addFileFlags(defineClientCommand(context, "write", "Store an entry and print its id", examples))
    .argument("[content]", "JSON, @file, or - for stdin")
    .option(
      "--type <type>",
      "task_goal, partial_result, final_result, user_feedback, decision, artifact, note (the default), or your own",
    )
    .option("--summary <text>", "a line that stands for the content")
    .option("--tag <tag>", "a tag (repeatable)", collect)
    .option("--parent <entry-id>", "an entry that it builds on (repeatable)", collect)
    .option("--project <name>", "its project (default: that of its first parent that has one)")
    .option("--retention <tier>", `how long it is kept: ${retentions.join(", ")}`, oneOf(retentions))
    .option("--visible-to <agent>", "hide it from all but its author and this agent (repeatable)", collect)
    .option("--id <id>", "an id of your own, under which the same entry is stored only once")
    .action((content: string | undefined, _own, command: Command) => write(content, command.optsWithGlobals()));
}

export function defineGet(context: Command): void {
  addSaveFlag(defineClientCommand(context, "get", "Show an entry", ['reach context get "$ENTRY_ID"']))
    .argument("<id>", "the entry")
    .action((id: string, _own, command: Command) => get(id, command.optsWithGlobals()));
}

export function defineErase(context: Command): void {
  defineClientCommand(context, "erase", "Remove an entry's content, summary and tags, and keep its place in chains", [
    'reach context erase "$ENTRY_ID"',
  ])
    .argument("<id>", "the entry")
    .action((id: string, _own, command: Command) => erase(id, command.optsWithGlobals()));
}

async function write(argument: string | undefined, flags: WriteFlags): Promise<void> {
  if (argument === undefined && flags.file === undefined) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      "the content is missing; give JSON, @file, - for stdin, --text with any of those, or --file",
    );
  }
  const content = await readValue("the content", argument, flags);
  const { type, summary, tag: tags, parent: parents, project, retention, visibleTo, id } = flags;
  await withMeshAsTask(flags, async (mesh) => {
    const given = { type, content, summary, tags, parents, project, retention, visibleTo, id };
    const entry = await mesh.context.write(given, { onWarning: warn });
    warnOfCommas({ "--tag": tags, "--visible-to": visibleTo });
    await (flags.json ? printJson(entry) : print(entry.id));
  });
}

function get(id: string, flags: ClientFlags & SaveFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const save = await openSaver(flags);
    const entry = await mesh.context.get(id);
    entry.content = await save(entry.content);
    await (flags.json ? printJson(entry) : print(describe(entry)));
  });
}

function erase(id: string, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    await mesh.context.erase(id);
    await (flags.json ? printJson({ id, erased: true }) : print(`erased ${id}`));
  });
}

function describe(entry: ContextEntry): string {
  return facts({
    id: entry.id,
    type: entry.type,
    summary: entry.summary,
    tags: nameList(entry.tags),
    parents: entry.parents.join(", "),
    author: entry.author,
    task: entry.taskId,
    trace: entry.traceId,
    project: entry.project,
    retention: entry.retention,
    "visible to": entry.visibleTo && nameList([...new Set([entry.author, ...entry.visibleTo])]),
    created: formatMoment(entry.createdAt),
    expires: entry.expiresAt && formatDeadline(entry.expiresAt),
    erased: entry.erasedAt && formatMoment(entry.erasedAt),
    content: entry.erasedAt ? undefined : toShownJson(entry.content),
  });
}
