import { hasReason, quote, ReachError } from "@agent-reach/protocol";
import type { Mesh } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { parseInstant } from "../input/moment.ts";
import { readJson, readString } from "../input/read-json.ts";
import { printJson } from "../output/json.ts";
import { printable } from "../output/printable.ts";
import { note } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";

interface AnswerFlags extends ClientFlags {
  text?: boolean;
  approve?: boolean;
  reject?: boolean;
  reason?: string;
  askedAt?: Date;
}

export function define(program: Command): void {
  defineClientCommand(program, "answer", "Answer a question, or approve or reject a task that is held", [
    `reach answer "$QUESTION_ID" '{"amount":40}' --identity finance-lead`,
    'reach answer "$QUESTION_ID" --approve --identity finance-lead',
    'reach answer "$QUESTION_ID" --reject --reason "refunded already" --identity finance-lead',
  ])
    .argument("<id>", 'the question, from "reach questions"')
    .argument("[json]", "the answer: JSON, @file, or - for stdin")
    .option("--text", "take the answer as a string of plain text, not as JSON")
    .option("--approve", "let the task run; the same as the answer true")
    .option("--reject", "fail the task with REJECTED; the same as the answer false")
    .option("--reason <text>", "why, for an approval; the caller of a rejected task is told")
    .option("--asked-at <time>", 'answer only the question asked then, as "reach questions ID" gives it', parseInstant)
    .action(async (id: string, json: string | undefined, flags: AnswerFlags, command: Command) => {
      const { approve, reject, reason } = flags;
      if ([json !== undefined, approve, reject].filter(Boolean).length !== 1) {
        command.error("give one of an answer in JSON, --approve and --reject");
      }
      if (json !== undefined && reason !== undefined) command.error("--reason goes with --approve or --reject");
      const approved = approve === true;
      const verdict = reason === undefined ? approved : { approved, reason };
      await send(id, json === undefined ? verdict : await readAnswer(json, flags), flags);
    });
}

async function readAnswer(argument: string, { text }: AnswerFlags): Promise<string | JsonText> {
  if (text) return readString("the answer", argument);
  const advice = "; for plain text, add --text; for an approval, use --approve or --reject";
  return new JsonText(await readJson("the answer", argument, advice));
}

/** A handler would get `{ approved: false, reason }` as it is, and take that for a yes. */
async function checkTakesReason(mesh: Mesh, id: string): Promise<void> {
  // One that is closed may have been closed by this very answer.
  const question = await mesh.question(id).catch((error) => {
    if (!hasReason(error, "VERSION_CONFLICT")) throw error;
  });
  if (question?.kind !== "question") return;
  const advice = "leave it out to answer true or false, or give the answer as JSON; it is still open";
  throw new ReachError("INVALID_ARGUMENT", `--reason is for an approval, and ${id} is a question; ${advice}`);
}

function send(id: string, value: unknown, flags: AnswerFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    if (flags.reason !== undefined) await checkTakesReason(mesh, id);
    const receipt = await mesh.answer(id, value, { askedAt: flags.askedAt });
    if (flags.json) return printJson({ id, ...receipt });
    const { by, approved, asksAgain } = receipt;
    const done = approved === undefined ? "Answered" : approved ? "Approved" : "Rejected";
    note(printable(`${done} ${id} as ${quote(by)}.`));
    if (asksAgain) note(`It now needs another approval; see "reach questions ${id}".`);
  });
}
