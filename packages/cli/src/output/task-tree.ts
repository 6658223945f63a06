import type { TaskInfo } from "@agent-reach/sdk";
import { type Cell, excerpt, table } from "./table.ts";
import { formatDuration, formatSpan } from "./times.ts";

/** Why a task failed or has not ended, in a few words. */
export function remarkOn({ error, waitingFor }: TaskInfo): string {
  return excerpt(error ? `${error.reason}: ${error.message}` : waitingFor?.message);
}

/** The tasks of one trace, which come oldest first, as a tree. One whose parent is not among them stands as a root. */
export function drawTaskTree(tasks: TaskInfo[]): string {
  const ids = new Set(tasks.map(({ id }) => id));
  const children = new Map<string | undefined, TaskInfo[]>();
  for (const task of tasks) {
    const parent = ids.has(task.parentId ?? "") ? task.parentId : undefined;
    if (!children.has(parent)) children.set(parent, []);
    children.get(parent)?.push(task);
  }
  const startMs = tasks[0]?.createdAt.getTime() ?? 0;
  const remarked = tasks.some((task) => remarkOn(task) !== "");
  const rows: Cell[][] = [["TASK", "STATE", "AGENT", "ATTEMPTS", "START", "TOOK", "ID", ...(remarked ? ["NOTE"] : [])]];

  const draw = (task: TaskInfo, branch: string, trunk: string): void => {
    const { id, capability, state, agent, attempts, createdAt, endedAt } = task;
    const times = [`+${formatDuration(createdAt.getTime() - startMs)}`, formatSpan(createdAt, endedAt)];
    rows.push([
      branch + capability,
      state,
      agent,
      attempts.at(-1)?.number ?? 0,
      ...times,
      id,
      ...(remarked ? [remarkOn(task)] : []),
    ]);
    const own = children.get(id) ?? [];
    for (const child of own) {
      const last = child === own.at(-1);
      draw(child, trunk + (last ? "└─ " : "├─ "), trunk + (last ? "   " : "│  "));
    }
  };
  for (const root of children.get(undefined) ?? []) draw(root, "", "");
  return table(rows);
}
