import { shellWord } from "@agent-reach/protocol";
import type { Question } from "@agent-reach/sdk";
import { type Command, Option } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { collectLabel, wholeNumber } from "../input/flag-values.ts";
import { printJson, toJsonLine, toShownJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { printableLines } from "../output/printable.ts";
import { note, print } from "../output/streams.ts";
import { excerpt, facts, nameList } from "../output/table.ts";
import { formatAge, formatDeadline, formatDuration, formatMoment } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

interface QuestionsFlags extends ClientFlags {
  kind?: Question["kind"];
  capability?: string;
  agent?: string;
  approver?: string;
  label?: Record<string, string>;
  limit?: number;
  page?: string;
}

export function define(program: Command): void {
  defineClientCommand(program, "questions", "List the questions and approvals that wait for a person, oldest first", [
    "reach questions --approver finance-lead",
    'reach questions "$QUESTION_ID"',
  ])
    .argument("[id]", "show this one in full")
    .addOption(new Option("--kind <kind>", "of this kind").choices(["question", "approval"]))
    .option("--capability <name>", "asked by a handler of this capability, or holding a task of it")
    .option("--agent <name>", "asked by this agent, or holding a task of this caller")
    .option("--approver <name>", "that this identity may answer")
    .option("--label <key=value>", "with this label (repeatable)", collectLabel)
    .option("--limit <number>", "at most this many (default: 50)", wholeNumber(1, 1000))
    .option("--page <token>", "go on from where the last list stopped")
    .action((id: string | undefined, flags: QuestionsFlags) => (id === undefined ? list(flags) : show(id, flags)));
}

function list(flags: QuestionsFlags): Promise<void> {
  const { kind, capability, agent, approver, label, limit, page } = flags;
  return withMesh(flags, async (mesh) => {
    const found = await mesh.questions({ kind, capability, agent, approver, labels: label, limit, page });
    if (flags.json) return printJson(found);
    const among = found.total === undefined ? "those that this token may see" : `${found.total} that are open`;
    await printListing(
      ["ID", "KIND", "CAPABILITY", "FROM", "FOR", "ASKED", "TIME LEFT", "QUESTION OR INPUT"],
      found.questions.map(rowOf),
      found.total === 0 ? "No question is open." : `No question matches, of ${among}.`,
    );
    if (found.questions.length > 0) note('Read one with "reach questions ID", and answer it with "reach answer ID".');
    if (found.next) note(`${found.total ?? "More"} are open. For later ones, add --page ${shellWord(found.next)}`);
  });
}

function rowOf({ id, kind, capability, agent, approvers, askedAt, deadline, text, input }: Question): string[] {
  return [
    id,
    kind,
    capability,
    agent,
    approvers ? excerpt(nameList(approvers), 30) : "anybody",
    formatAge(askedAt),
    deadline ? formatDuration(deadline.getTime() - Date.now()) : "",
    excerpt(input === undefined ? text : toJsonLine(input)),
  ];
}

function show(id: string, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const question = await mesh.question(id);
    if (flags.json) return printJson(question);
    await print(describe(question));
    // A task's approvals share an id, and by the time that this one is answered another may be open.
    const verdict = `--asked-at ${question.askedAt.toISOString()} --approve, or --reject --reason TEXT`;
    const how = question.kind === "approval" ? verdict : "JSON";
    const who = question.approvers || question.barred.length > 0 ? " --identity NAME" : "";
    note(`\nAnswer with: reach answer ${id}${who} ${how}`);
  });
}

function describeDefault({ kind, default: value }: Question): string | undefined {
  if (value === undefined) return undefined;
  const json = toShownJson(value);
  return kind === "question" ? json : json === "true" ? "approve" : "reject";
}

function describe(question: Question): string {
  const { kind, approvers, barred, deadline, schema, input } = question;
  const summary = facts({
    id: question.id,
    kind,
    task: question.taskId === question.id ? undefined : question.taskId,
    capability: question.capability,
    from: question.agent,
    "on behalf of": question.requester === question.agent ? undefined : question.requester,
    for: approvers ? nameList(approvers) : "anybody",
    "but not": nameList(barred),
    asked: formatMoment(question.askedAt),
    deadline: deadline && formatDeadline(deadline),
    default: describeDefault(question),
    labels: Object.entries(question.labels)
      .map((label) => label.join("="))
      .join(" "),
    context: question.contextId,
    schema: kind === "question" && schema !== undefined ? toShownJson(schema) : undefined,
    input: input === undefined ? undefined : toShownJson(input),
  });
  return `${summary}\n\n| ${printableLines(question.text, "| ")}`;
}
