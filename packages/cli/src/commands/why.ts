import type { Explanation, ExplanationStep } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { describeChoice } from "../output/choice.ts";
import { printJson, toJsonLine } from "../output/json.ts";
import { printable, printableLines } from "../output/printable.ts";
import { print } from "../output/streams.ts";
import { excerpt } from "../output/table.ts";
import { formatAge, formatMoment } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

const maxProgressLength = 200;

export function define(program: Command): void {
  defineClientCommand(program, "why", "Say what a task waits for and what to do, and how its agent is chosen", [
    'reach why "$TASK_ID"',
  ])
    .argument("<id>", "the task")
    .action((id: string, flags: ClientFlags) =>
      withMesh(flags, async (mesh) => {
        const explanation = await mesh.why(id);
        await (flags.json ? printJson(explanation) : print(describe(explanation)));
      }),
    );
}

function describe({ steps, message, nextStep, choice }: Explanation): string {
  const tree = steps.flatMap((step) => {
    const indent = "   ".repeat(step.depth);
    const branch = step.depth > 0 ? `${indent.slice(3)}└─ ` : "";
    const title = `${branch}${step.id}  ${step.capability}  ${step.state}${step.repeated ? "  (as above)" : ""}`;
    // Alone, the task's wait is the conclusion.
    const details = step.repeated ? [] : detailsOf(step, step.waitingFor?.message !== message);
    return [title, ...details.map((line) => `${indent}   ${line}`)].map(printable);
  });
  const chosen = choice ? ["", describeChoice(choice)] : [];
  return [...tree, ...chosen, "", `Why:  ${printableLines(message, "    | ")}`, `Next: ${printable(nextStep)}`].join(
    "\n",
  );
}

function detailsOf({ id, waitingFor, attempt, truncated }: ExplanationStep, withMessage: boolean): string[] {
  const lines = [withMessage && waitingFor?.message, waitingFor?.until && `until ${waitingFor.until.toISOString()}`];
  if (attempt) {
    const { number, host, pid, startedAt, lastEventAt, progress } = attempt;
    const shown = progress === undefined ? "" : `: ${excerpt(toJsonLine(progress), maxProgressLength)}`;
    lines.push(
      `attempt ${number}${host ? ` on host ${host}` : ""}${pid ? `, pid ${pid}` : ""}, since ${formatMoment(startedAt)}`,
      lastEventAt ? `last progress ${formatAge(lastEventAt)}${shown}` : "no progress seen",
    );
  }
  if (truncated) lines.push(`it waits for more tasks than are shown; see "reach why ${id}" or "reach trace ${id}"`);
  return lines.filter((line) => typeof line === "string");
}
