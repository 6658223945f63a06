import { hasReason } from "@agent-reach/protocol";
import type { RetryOptions } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { fromStartHelp } from "../operations/letter-flags.ts";
import { warnOfUnknownOutcomes } from "../operations/letters.ts";
import { printJson } from "../output/json.ts";
import { print } from "../output/streams.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  defineClientCommand(program, "retry", "Run a task that has ended again, and print the new task's id", [
    'reach retry "$TASK_ID"',
    'reach retry --from-start "$TASK_ID"',
    'reach watch "$(reach retry "$TASK_ID")"',
  ])
    .argument("<id>", "the task")
    .option("--from-start", fromStartHelp)
    .action(run);
}

function run(retryOf: string, flags: ClientFlags & RetryOptions): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const letter = await mesh.deadLetters.get(retryOf).catch((error) => {
      if (!hasReason(error, "NOT_FOUND")) throw error;
    });
    const { id } = await mesh.retry(retryOf, { fromStart: flags.fromStart });
    if (letter) warnOfUnknownOutcomes([letter], flags);
    await (flags.json ? printJson({ id, retryOf }) : print(id));
  });
}
