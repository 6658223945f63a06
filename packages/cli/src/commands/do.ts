import { open, rm } from "node:fs/promises";
import { doCapability, hasReason, messageOf, type Plan, type PlanProgress, ReachError } from "@agent-reach/protocol";
import type { Mesh, TaskEvent } from "@agent-reach/sdk";
import type { JsonText, VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import { defineClientCommand } from "../define-command.ts";
import { addSaveFlag, openSaver, type SaveFlags } from "../files/save.ts";
import { addSharedTaskFlags, noteDuplicate, sharedTaskOptions, type TaskFlags } from "../input/task-flags.ts";
import { noteWaitsForPeople } from "../operations/people-notes.ts";
import { Interrupted } from "../output/failure.ts";
import { foundTable } from "../output/found.ts";
import { printJson, toJsonLine } from "../output/json.ts";
import { printable, printableJson, printableLines } from "../output/printable.ts";
import { note, printPart, warn } from "../output/streams.ts";
import { stopSignal } from "../stop-signal.ts";
import { withMeshAsTask } from "../with-mesh.ts";

interface DoFlags extends TaskFlags, SaveFlags {
  dryRun?: boolean;
  savePlan?: string;
}

type KeepPlan = (plan: Plan) => Promise<void>;

/** The router refuses these, and says why. */
const agentChoosers = ["--agent", "--instance", "--agent-tag", "--version", "--session"];
const planIsGone =
  "the output is an earlier task's, whose events no longer give the plan; " +
  '"reach context search --type task_goal" lists the plans that have run';

export function define(program: Command): void {
  const command = defineClientCommand(program, "do", "Have a model plan a request in plain words, and run the plan", [
    'reach do "collect the news, then summarise each story"',
    'reach do "refund order 123" --dry-run --save-plan refund.yaml',
    `reach do "where is my parcel" --allow 'parcel.*' --budget-tokens 20000`,
  ])
    .argument("<text...>", "what you want done")
    .option("--dry-run", "print the plan, and run nothing")
    .option("--save-plan <file>", 'write the plan to this new file, for "reach apply"');
  addSharedTaskFlags(addSaveFlag(command))
    .option("--idempotency-key <key>", "the same key gives the earlier task, and starts no other")
    .action(async (words: string[], flags: DoFlags) => {
      const save = await openSaver(flags);
      await withPlanFile(flags, (keep) =>
        withMeshAsTask(flags, async (mesh) => {
          const output = await request(mesh, words.join(" "), flags, keep);
          if (!flags.dryRun) return printJson(await save(output));
          const plan = parsed<Plan>(output);
          await keep(plan);
          if (flags.json) await printJson(plan);
          else await printPart(process.stdout.isTTY ? printableLines(plan.yaml, "") : plan.yaml);
        }),
      );
    });
  for (const option of command.options) if (agentChoosers.includes(option.long ?? "")) option.hideHelp();
}

const parsed = <Value>(payload: unknown): Value => JSON.parse((payload as JsonText).text);

async function request(mesh: Mesh, text: string, flags: DoFlags, keep: KeepPlan): Promise<unknown> {
  const signal = stopSignal();
  const over = new AbortController();
  const options = {
    ...sharedTaskOptions(flags),
    idempotencyKey: flags.idempotencyKey,
    signal,
    onDuplicate: (id: string) => noteDuplicate(id, flags),
    onStored(id: string) {
      tell(flags, { id }, `reach: planning, as task ${printable(id)}`);
      if (!flags.json) void noteWaitsForPeople(mesh, id, over.signal);
    },
  };
  try {
    return await follow(mesh.stream(doCapability, { text, dryRun: flags.dryRun }, options), flags, keep);
  } catch (error) {
    if (signal.aborted && hasReason(error, "CANCELED")) {
      throw new Interrupted("interrupted; the mesh is asked to cancel the task, if this call started it", error.taskId);
    }
    if (hasReason(error, "NO_AGENT") || (error instanceof ReachError && error.code === "NO_MODEL")) {
      // The error that follows matters more than a search that fails.
      await showFound(mesh, text, flags).catch(() => {});
    }
    throw error;
  } finally {
    over.abort();
  }
}

async function follow(events: AsyncIterable<TaskEvent>, flags: DoFlags, keep: KeepPlan): Promise<unknown> {
  let output: unknown;
  let shown = false;
  for await (const { type, data } of events) {
    if (type === "state") output = data.output;
    if (type !== "progress") continue;
    const { plan, note } = parsed<PlanProgress>(data);
    if (note) tell(flags, { note }, `reach: ${printable(note)}`);
    if (!plan || shown) continue;
    shown = true;
    tell(flags, { plan }, printableLines(plan.yaml, ""));
    await keep(plan);
  }
  return output;
}

async function showFound(mesh: Mesh, text: string, flags: DoFlags): Promise<void> {
  const { matches: found, warning } = await (mesh as VerbatimMesh).rank(text, { only: flags.allow });
  if (warning) caution(flags, warning);
  const forPeople =
    found.length > 0
      ? `Nothing here can plan, but these fit the request, and "reach call" runs one:\n${foundTable(found)}\n`
      : "Nothing here can plan, and nothing that you may call fits the request.";
  tell(flags, { found }, forPeople);
}

function tell({ json }: DoFlags, forPrograms: object, forPeople: string): void {
  note(json ? printableJson(toJsonLine(forPrograms)) : forPeople);
}

function caution({ json }: DoFlags, warning: string): void {
  if (json) note(printableJson(toJsonLine({ warning })));
  else warn(warning);
}

/** Makes the file first, so that a bad path is known before a model is paid, and removes it if no plan comes. */
async function withPlanFile(flags: DoFlags, work: (keep: KeepPlan) => Promise<void>): Promise<void> {
  const path = flags.savePlan;
  if (path === undefined) return work(async () => {});
  const file = await open(path, "wx").catch((error: NodeJS.ErrnoException) => {
    const problem = error.code === "EEXIST" ? "it is there already; remove it, or name another" : messageOf(error);
    throw new ReachError("INVALID_ARGUMENT", `cannot save the plan as ${JSON.stringify(path)}: ${problem}`);
  });
  let kept = false;
  try {
    await work(async ({ yaml }) => {
      await file.writeFile(yaml);
      kept = true;
    });
    if (!kept) caution(flags, `${JSON.stringify(path)} is not written: ${planIsGone}`);
  } finally {
    await file.close();
    if (!kept) await rm(path);
  }
}
