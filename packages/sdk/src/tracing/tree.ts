import type { TaskInfo } from "../caller/task-info.ts";
import type { Details } from "./details.ts";
import { taskNode } from "./nodes.ts";
import { withPolls } from "./polls.ts";
import { stepsOfRun } from "./run-steps.ts";
import type { TraceNode } from "./trace.ts";

/** `tasks` come oldest first. A task hangs under the one that it inherited its budgets from, so the two add up alike. */
export function growTree(tasks: readonly TaskInfo[], details: Details, truncated: boolean): TraceNode[] {
  const below = new Map<string | undefined, TaskInfo[]>(tasks.map(({ id }) => [id, []]));
  const roots: TaskInfo[] = [];
  for (const task of tasks) (below.get(task.parentId ?? task.startedBy) ?? roots).push(task);

  const grow = (task: TaskInfo): TraceNode => {
    const own = below.get(task.id) ?? [];
    const outline = details.outlines.get(task.id);
    const parts = { parent: task, details, grow, truncated };
    const children = outline ? stepsOfRun(parts, outline, own) : withPolls(parts, own);
    return { ...taskNode(task, children), ...details.facts.get(task.id) };
  };
  return roots.map(grow);
}
