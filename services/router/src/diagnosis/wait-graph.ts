import { cycleThrough, knotOf, type Link, stuckIn } from "../rules/deadlocks/graph.ts";
import { isFinal, type Task } from "../task/record.ts";
import type { Blockers, Cause } from "./cause.ts";
import type { Survey } from "./survey.ts";
import { causeOf } from "./waiting-for.ts";

export interface Waiter {
  task: Task;
  cause: Cause;
}

/** Unfinished tasks by id. A blocker that is not among them has ended, was not reached, or may not be read. */
export type WaitGraph = ReadonlyMap<string, Waiter>;

export const maxDepth = 32;
const maxBlockers = 200;
const maxTasks = 1000;

/** Follows the waits from an unfinished task, a level at a time. It takes in more than is shown, to prove deadlocks. */
export async function exploreWaits(survey: Survey, root: Task, visible: (task: Task) => boolean): Promise<WaitGraph> {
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
    const unfinished = tasks.filter((task) => task !== undefined).filter(({ record }) => !isFinal(record.state));
    level = unfinished.filter(visible);
    const hidden = new Set(unfinished.filter((task) => !visible(task)).map(({ record }) => record.id));
    for (const waiter of waiters) {
      const { place, blockers } = waiter.cause;
      // Of a task in a queue, the next step is about the lack of room, whoever takes that up.
      if (place !== undefined || !blockers?.ids.some((id) => hidden.has(id))) continue;
      waiter.cause = {
        ...waiter.cause,
        nextStep: "it waits on another caller's task; ask somebody who has --read tasks",
      };
    }
  }
  return graph;
}

/** The cycle that keeps a task from ever ending, or none. The router breaks most before anybody asks. */
export function deadlockOf(graph: WaitGraph, id: string): string[] {
  const linksOf = ({ ids, partial, needsAll }: Blockers): Link[] => {
    if (needsAll) return ids.map((other) => ({ ids: [other] }));
    return partial || ids.length === 0 ? [] : [{ ids }];
  };
  const stuck = stuckIn(
    new Map([...graph].map(([each, { cause }]) => [each, cause.blockers ? linksOf(cause.blockers) : []])),
  );
  if (!stuck.has(id)) return [];
  const knot = knotOf(stuck, id);
  const [first] = knot.keys();
  return cycleThrough(knot, first as string).map(([each]) => each);
}
