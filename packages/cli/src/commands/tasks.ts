import { shellWord } from "@agent-reach/protocol";
import type { TaskState } from "@agent-reach/sdk";
import { taskStates } from "@agent-reach/sdk/verbatim";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { collectLabel, someOf, wholeNumber } from "../input/flag-values.ts";
import { printJson } from "../output/json.ts";
import { printListing } from "../output/listing.ts";
import { note } from "../output/streams.ts";
import { formatAge, formatSpan } from "../output/times.ts";
import { withMesh } from "../with-mesh.ts";

interface TasksFlags extends ClientFlags {
  state?: TaskState[];
  capability?: string;
  agent?: string;
  label?: Record<string, string>;
  limit?: number;
  page?: string;
}

export function define(program: Command): void {
  defineClientCommand(program, "tasks", "List tasks, newest first", [
    "reach tasks --state failed,timed_out --label order=123",
  ])
    .option("--state <states>", `in any of these, with commas: ${taskStates.join(", ")}`, someOf(taskStates))
    .option("--capability <name>", "of this capability")
    .option("--agent <name>", "last run by this agent")
    .option("--label <key=value>", "with this label (repeatable)", collectLabel)
    .option("--limit <number>", "at most this many (default: 50)", wholeNumber(1, 1000))
    .option("--page <token>", "go on from where the last list stopped")
    .action(run);
}

function run(flags: TasksFlags): Promise<void> {
  const { state, capability, agent, label, limit, page } = flags;
  return withMesh(flags, async (mesh) => {
    const found = await mesh.tasks({ state, capability, agent, labels: label, limit, page });
    if (flags.json) return printJson(found);
    await printListing(
      ["ID", "CAPABILITY", "STATE", "AGENT", "ATTEMPTS", "CREATED", "TOOK"],
      found.tasks.map((task) => [
        task.id,
        task.capability,
        task.state,
        task.agent,
        task.attempts.at(-1)?.number ?? 0,
        formatAge(task.createdAt),
        task.endedAt && formatSpan(task.createdAt, task.endedAt),
      ]),
      "No tasks match.",
    );
    if (found.next) note(`For older ones, add --page ${shellWord(found.next)}`);
  });
}
