import { ReachError, shellWord } from "@agent-reach/protocol";
import type { Batch, BatchStatus, Budget, FinalState } from "@agent-reach/sdk";
import { finalStates } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import { runFile } from "../batch/run.ts";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { budgetAmount } from "../input/budget-flags.ts";
import { someOf, wholeNumber } from "../input/flag-values.ts";
import { addSharedTaskFlags } from "../input/task-flags.ts";
import { describeBudget } from "../output/budget.ts";
import { printJson, printJsonLine } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { note, print } from "../output/streams.ts";
import { formatAge, formatSpan } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

export function define(program: Command): void {
  const batch = defineRun(program, "batch", "Run each line of a JSON Lines file; started again, it repeats nothing", [
    "reach batch text.clean texts.jsonl --out results.jsonl",
    "jq -c '.items[]' feed.json | reach batch text.clean - --name feed-monday --priority low",
  ]);
  defineRun(batch, "run", "The same, for a capability that has the name of one of these commands", [
    "reach batch run status hosts.jsonl",
  ]);
  defineClientCommand(batch, "list", "List batches, the latest first", ["reach batch list"])
    .option("--limit <number>", "at most this many (default: 50)", wholeNumber(1, 1000))
    .option("--page <token>", "go on from where the last list stopped")
    .action(list);
  const named = (verb: string, description: string, flags = ""): Command =>
    defineClientCommand(batch, `${verb} <name>`, description, [`reach batch ${verb} feed-monday${flags}`]);
  named("status", "Count a batch's items by state")
    .option("--wait", "first wait until all have ended")
    .action(on(status));
  named("results", "Print a batch's items as JSON Lines, in the order of their submits", " --state failed,timed_out")
    .option("--state <states>", `in any of these, with commas: ${finalStates.join(", ")}`, someOf(finalStates))
    .action(on(results));
  named("cancel", "Cancel a batch's unfinished items")
    .option("--reason <text>", "goes into their errors")
    .action(on(cancel));
  named("retry", "Run the items that failed or timed out again")
    .option("--canceled", "and the canceled ones")
    .action(on(retry));
  named("budget", "Raise or lower a batch's budget; what is spent stays spent", " --cost 20")
    .option("--tokens <number>", "input and output tokens together", budgetAmount("tokens"))
    .option("--cost <number>", "in the currency in which handlers report it", budgetAmount("cost"))
    .option("--tasks <number>", "its items, and all the tasks that they lead to", budgetAmount("tasks"))
    .action(on(setBudget));
  named("forget", "Drop a batch that has ended, so that its name can be used afresh").action(on(forget));
}

function defineRun(parent: Command, name: string, description: string, examples: string[]): Command {
  const command = defineClientCommand(parent, name, description, examples)
    .argument("<capability>", "what to ask for")
    .argument("<file>", "one input on each line, as JSON; - for stdin")
    .option("--name <name>", "of the batch (default: from the capability and the file's path, or a pipe's content)")
    .option("--out <file>", "write the results here, and not to stdout")
    .option("--retry-failed", "run the lines again that did not succeed in an earlier run");
  return addSharedTaskFlags(command, "the batch").action((capability: string, file: string) =>
    runFile(capability, file, command.optsWithGlobals()),
  );
}

function on<Flags extends ClientFlags>(work: (batch: Batch, flags: Flags) => Promise<void>) {
  return (name: string, _own: unknown, command: Command): Promise<void> => {
    const flags = command.optsWithGlobals() as Flags;
    return withMesh(flags, (mesh) => work(mesh.batch(name), flags));
  };
}

function list(_own: unknown, command: Command): Promise<void> {
  const flags: ClientFlags & { limit?: number; page?: string } = command.optsWithGlobals();
  return withMesh(flags, async (mesh) => {
    const found = await mesh.batches({ limit: flags.limit, page: flags.page });
    if (flags.json) return printJson(found);
    await printStatuses(found.batches);
    if (found.next) note(`For older ones, add --page ${shellWord(found.next)}`);
  });
}

async function status(batch: Batch, flags: ClientFlags & { wait?: boolean }): Promise<void> {
  const found = await (flags.wait ? batch.wait() : batch.status());
  await (flags.json ? printJson(found) : printStatuses([found]));
  if (flags.wait && found.succeeded < found.total) process.exitCode = 1;
}

function printStatuses(statuses: BatchStatus[]): Promise<void> {
  const budgeted = statuses.some(({ budget }) => budget);
  return printListing(
    [
      "NAME",
      "TOTAL",
      "UNFINISHED",
      "SUCCEEDED",
      "FAILED",
      "TIMED OUT",
      "CANCELED",
      "CREATED",
      "TOOK",
      ...(budgeted ? ["BUDGET"] : []),
    ],
    statuses.map(({ name, total, unfinished, succeeded, failed, timedOut, canceled, createdAt, endedAt, budget }) => [
      ...[name, total, unfinished, succeeded, failed, timedOut, canceled],
      formatAge(createdAt),
      endedAt && formatSpan(createdAt, endedAt),
      ...(budgeted ? [budget && describeBudget(budget)] : []),
    ]),
    "There are no batches.",
  );
}

async function results(batch: Batch, flags: ClientFlags & { state?: FinalState[] }): Promise<void> {
  for await (const { key, taskId: id, ...outcome } of batch.results({ state: flags.state })) {
    await printJsonLine({ key, id, ...outcome });
  }
}

async function cancel(batch: Batch, flags: ClientFlags & { reason?: string }): Promise<void> {
  const canceled = await batch.cancel(flags.reason);
  await (flags.json ? printJson({ canceled }) : print(`${canceled} canceled`));
}

async function retry(batch: Batch, flags: ClientFlags & { canceled?: boolean }): Promise<void> {
  const { retried, refused, error } = await batch.retryFailed({ canceled: flags.canceled });
  await (flags.json ? printJson({ retried, refused }) : print(`${retried} retried`));
  if (error) throw new ReachError(error.reason, `${refused} cannot run again; the first: ${error.message}`);
}

async function setBudget(batch: Batch, { tokens, cost, tasks, json }: ClientFlags & Budget): Promise<void> {
  const found = await batch.setBudget({ tokens, cost, tasks });
  await (json ? printJson(found) : printStatuses([found]));
}

async function forget(batch: Batch, flags: ClientFlags): Promise<void> {
  const forgotten = await batch.forget();
  await (flags.json ? printJson({ forgotten }) : print(forgotten ? "forgotten" : "there is no such batch"));
}
