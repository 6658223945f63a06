import { ReachError } from "@agent-reach/protocol";
import { RouterService } from "@agent-reach/protocol/router";
import type { Task } from "@agent-reach/protocol/task";
import { type TaskInfo, toTaskInfo } from "../caller/task-info.ts";
import { listTasks } from "../caller/task-list.ts";
import type { Connection } from "../connection/connection.ts";
import { sideBySide } from "../connection/side-by-side.ts";
import { id as checkId, checkOptions, integer } from "../values/options.ts";
import { findTask, readDetails, readsAtOnce } from "./details.ts";
import { sumUsage } from "./nodes.ts";
import type { Trace, TraceOptions } from "./trace.ts";
import { growTree } from "./tree.ts";

const pageSize = 1000;

export async function readTrace(connection: Connection, id: string, options: TraceOptions = {}): Promise<Trace> {
  checkId("the id of a task or a trace", id);
  checkOptions("trace", options, { limit: integer(1, 1_000_000) });
  const { limit = 100_000 } = options;
  const traceId = await traceIdOf(connection, id);
  const found = new Map<string, TaskInfo>();
  let page: string | undefined;
  do {
    const listed = await listTasks(connection, { traceId, page, limit: Math.min(pageSize, limit - found.size) });
    for (const task of listed.tasks) found.set(task.id, task);
    page = listed.next;
  } while (page !== undefined && found.size < limit);
  if (found.size === 0) throw new ReachError("NOT_FOUND", `trace ${traceId} has no tasks left; see "reach tasks"`);
  const truncated = page !== undefined;
  if (truncated) await addAncestors(connection, found);

  const tasks = [...found.values()].reverse().sort((a, b) => +a.createdAt - +b.createdAt || a.hops - b.hops);
  const tree = growTree(tasks, await readDetails(connection, tasks), truncated);
  const budgets = new Map(tasks.flatMap((task) => task.budgets ?? []).map((one) => [`${one.of}:${one.name}`, one]));
  return { traceId, tree, usage: sumUsage(tree), budgets: [...budgets.values()], tasks, truncated };
}

async function traceIdOf(connection: Connection, id: string): Promise<string> {
  // Callers make tasks' ids, so one may look like a trace's.
  if (/^[0-9a-f]{32}$/.test(id) && (await listTasks(connection, { traceId: id, limit: 1 })).tasks.length > 0) return id;
  return ((await connection.unary(RouterService.method.getTask, { id })).task as Task).traceId;
}

async function addAncestors(connection: Connection, found: Map<string, TaskInfo>): Promise<void> {
  for (let level = [...found.values()]; level.length > 0; ) {
    const above = new Set(level.flatMap(({ parentId, startedBy }) => parentId ?? startedBy ?? []));
    const added: TaskInfo[] = [];
    await sideBySide(above, readsAtOnce, async (id) => {
      const task = found.has(id) ? undefined : await findTask(connection, id);
      if (task) added.push(toTaskInfo(task));
    });
    for (const task of added) found.set(task.id, task);
    level = added;
  }
}
