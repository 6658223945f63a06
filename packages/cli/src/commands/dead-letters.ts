import { ReachError } from "@agent-reach/protocol";
import type { DeadLetter, DeadLetterSelection, RetryOptions } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { wholeNumber } from "../input/flag-values.ts";
import {
  addFilterFlags,
  addSelectionFlags,
  type FilterFlags,
  filterOf,
  fromStartHelp,
  type SelectionFlags,
  selectionOf,
} from "../operations/letter-flags.ts";
import { countLetters, noLetters, printLetters, warnOfUnknownOutcomes } from "../operations/letters.ts";
import { printJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { note, print } from "../output/streams.ts";
import { describeTask } from "../output/task.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  const letters = addFilterFlags(
    defineClientCommand(program, "dead-letters", "List the tasks that failed for good, newest first", [
      "reach dead-letters --capability order.create --since 2h",
    ]),
  )
    .option("--limit <number>", "at most this many (default: 50)", wholeNumber(1, 1000))
    .option("--page <token>", "go on from where the last list stopped")
    .action((flags: FilterFlags, command: Command) => {
      if (command.args.length > 0) command.error(`unknown command '${command.args[0]}'`);
      return list(flags);
    });
  defineClientCommand(letters, "show", "Show a dead letter's task, with its input, attempts and error", [
    'reach dead-letters show "$TASK_ID"',
  ])
    .argument("<id>", "the task")
    .action((id: string, _own, command: Command) => show(id, command.optsWithGlobals()));
  addSelectionFlags(
    defineClientCommand(letters, "replay", "Run dead letters again as new tasks, oldest first", [
      'reach dead-letters replay "$TASK_ID"',
      "reach dead-letters replay --capability order.create --reason TIMED_OUT --dry-run",
    ]),
  )
    .option("--from-start", fromStartHelp)
    .action((ids: string[], _own, command: Command) => replay(selectionOf(ids, command), command.optsWithGlobals()));
  addSelectionFlags(
    defineClientCommand(letters, "drop", "Take dead letters off the list; their tasks stay in history", [
      "reach dead-letters drop --until 7d",
    ]),
  ).action((ids: string[], _own, command: Command) => drop(selectionOf(ids, command), command.optsWithGlobals()));
  letters.allowExcessArguments();
}

function list(flags: FilterFlags & { limit?: number; page?: string }): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const found = await mesh.deadLetters.list({ ...filterOf(flags), limit: flags.limit, page: flags.page });
    if (flags.json) return printJson(found);
    const inAll =
      found.total === undefined
        ? "This token sees those of some capabilities."
        : `The namespace has ${countLetters(found.total)}.`;
    await printLetters(found.letters, found.total === 0 ? "There are no dead letters." : `${noLetters} ${inAll}`);
    if (found.next) note(`${inAll} For older ones, add --page ${found.next}`);
  });
}

function show(id: string, flags: ClientFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const letter = await mesh.deadLetters.get(id);
    const task = await mesh.task(id).get();
    await (flags.json ? printJson({ letter, task }) : print(describeTask(task)));
  });
}

function replay(selection: DeadLetterSelection, flags: SelectionFlags & RetryOptions): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const replays = await mesh.deadLetters.replayMany(selection, { dryRun: flags.dryRun, fromStart: flags.fromStart });
    const letters = replays.filter(({ error }) => !error).map(({ letter }) => letter);
    if (flags.json) await printJson(replays.map(({ letter, task, error }) => ({ ...letter, newId: task?.id, error })));
    else if (flags.dryRun) await printOutcome(letters, "Would replay");
    else {
      await printListing(
        ["ID", "CAPABILITY", "NEW TASK"],
        replays.map(({ letter, task, error }) => [letter.id, letter.capability, task?.id ?? `none: ${error?.reason}`]),
        noLetters,
      );
      if (letters.length > 0) note(`Replayed ${countLetters(letters.length)}.`);
    }
    warnOfUnknownOutcomes(letters, flags);
    const first = replays.find(({ error }) => error)?.error;
    if (!first) return;
    const refused = `${replays.length - letters.length} of ${countLetters(replays.length)} could not be replayed`;
    throw new ReachError(first.reason, `${refused}; the first: ${first.message}`, { retryable: first.retryable });
  });
}

function drop(selection: DeadLetterSelection, flags: SelectionFlags): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const letters = await mesh.deadLetters.dropMany(selection, { dryRun: flags.dryRun });
    await (flags.json ? printJson(letters) : printOutcome(letters, flags.dryRun ? "Would drop" : "Dropped"));
  });
}

async function printOutcome(letters: DeadLetter[], verb: string): Promise<void> {
  await printLetters(letters);
  if (letters.length > 0) note(`${verb} ${countLetters(letters.length)}.`);
}
