import { isFinal, type Task } from "../task/record.ts";
import type { Cause } from "./cause.ts";
import type { Survey } from "./survey.ts";
import { causeOf } from "./waiting-for.ts";

export interface Waiter {
  task: Task;
  cause: Cause;
}

/** Unfinished tasks by id. A blocker that is not among them has ended, or was not reached. */
export type WaitGraph = ReadonlyMap<string, Waiter>;

export const maxDepth = 32;
const maxBlockers = 200;
const maxTasks = 1000;

/** Follows the waits from an unfinished task, a level at a time. It takes in more than is shown, to prove deadlocks. */
export async function exploreWaits(survey: Survey, root: Task): Promise<WaitGraph> {
  const graph = new Map<string, Waiter>();
  const seen = new Set([root.record.id]);
  for (let level = [root], depth = 0; level.length > 0; depth++) {
    const waiters = await Promise.all(
      level.map(async (task) => ({ task, cause: await causeOf(survey, task, maxBlockers) })),
    );
    const next: string[] = [];
    for (const waiter of waiters) {
      graph.set(waiter.task.record.id, waiter);
      for (const id of depth < maxDepth ? (waiter.cause.blockers?.ids ?? []) : []) {
        if (seen.has(id) || seen.size >= maxTasks) continue;
        seen.add(id);
        next.push(id);
      }
    }
    const tasks = await Promise.all(next.map((id) => survey.task(id)));
    level = tasks.filter((task) => task !== undefined).filter(({ record }) => !isFinal(record.state));
  }
  return graph;
}

/**
 * The cycle that keeps a task from ever ending, or none. A cycle is not enough: a task that waits for one place of
 * several is freed by any holder, so it is stuck only if they all are.
 */
export function deadlockOf(graph: WaitGraph, id: string): string[] {
  const stuck = new Set(graph.keys());
  const isStuck = (other: string): boolean => stuck.has(other);
  for (let before = 0; before !== stuck.size; ) {
    before = stuck.size;
    for (const each of stuck) {
      const { ids = [], partial, needsAll } = graph.get(each)?.cause.blockers ?? {};
      if (!ids.some(isStuck) || (!needsAll && (partial || !ids.every(isStuck)))) stuck.delete(each);
    }
  }
  if (!stuck.has(id)) return [];
  const path: string[] = [];
  let at = id;
  for (; !path.includes(at); at = graph.get(at)?.cause.blockers?.ids.find(isStuck) as string) path.push(at);
  return path.slice(path.indexOf(at));
}
