import { ReachError } from "@agent-reach/protocol";
import type { Mesh, TaskInfo } from "@agent-reach/sdk";
import type { Command } from "commander";
import { type ClientFlags, defineClientCommand } from "../define-command.ts";
import { wholeNumber } from "../input/flag-values.ts";
import { printJson } from "../output/json.ts";
import { note, print } from "../output/streams.ts";
import { drawTaskTree } from "../output/task-tree.ts";
import { withMesh } from "../with-mesh.ts";

const pageSize = 1000;

export function define(program: Command): void {
  defineClientCommand(program, "trace", "Draw the tree of tasks that one request set off", ['reach trace "$TASK_ID"'])
    .argument("<id>", "any task in the tree, or the trace's id")
    .option("--limit <number>", "at most this many tasks, the newest", wholeNumber(1, 1_000_000), 10_000)
    .action(run);
}

function run(id: string, flags: ClientFlags & { limit: number }): Promise<void> {
  return withMesh(flags, async (mesh) => {
    const traceId = await traceIdOf(mesh, id);
    const tasks = new Map<string, TaskInfo>();
    let page: string | undefined;
    do {
      const found = await mesh.tasks({ traceId, page, limit: Math.min(pageSize, flags.limit - tasks.size) });
      for (const task of found.tasks) tasks.set(task.id, task);
      page = found.next;
    } while (page !== undefined && tasks.size < flags.limit);
    if (tasks.size === 0) throw new ReachError("NOT_FOUND", `trace ${traceId} has no tasks left; see "reach tasks"`);

    const oldestFirst = [...tasks.values()].reverse().sort((a, b) => +a.createdAt - +b.createdAt || a.hops - b.hops);
    if (flags.json) return printJson({ traceId, tasks: oldestFirst, truncated: page !== undefined });
    await print(drawTaskTree(oldestFirst));
    if (page !== undefined) note(`Only the newest ${tasks.size} tasks are shown; raise --limit for more.`);
  });
}

async function traceIdOf(mesh: Mesh, id: string): Promise<string> {
  // Callers make tasks' ids, so one may look like a trace's.
  const isTrace = /^[0-9a-f]{32}$/.test(id) && (await mesh.tasks({ traceId: id, limit: 1 })).tasks.length > 0;
  return isTrace ? id : (await mesh.task(id).get({ payloads: false })).traceId;
}
