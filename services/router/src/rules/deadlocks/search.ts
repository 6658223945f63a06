import type { Reader } from "../../ledger/reader.ts";
import type { Task } from "../../task/record.ts";
import { Freedom, type Graph, knotOf, stuckIn } from "./graph.ts";
import { linksOf, type Places, type TaskLink } from "./links.ts";

/** As read at several instants, so it is a deadlock only if none of it has changed since. */
export interface Knot {
  graph: Graph<TaskLink>;
  tasks: ReadonlyMap<string, Task>;
}

const maxTasks = 2500;
/** From a task to one that it waits for. One task can have a thousand. */
const maxEdges = 20_000;
const maxReadsInRound = 256;

/**
 * Finds the knot that holds a task for ever, if there is one. One task that can go on frees all that wait for it, so
 * it reads a few at a time and goes deep first: a parent with a child at work costs one read.
 */
export async function findKnot(reader: Reader, places: Places, start: Task): Promise<Knot | undefined> {
  const tasks = new Map<string, Task>();
  const graph = new Map<string, TaskLink[]>();
  const freedom = new Freedom<TaskLink>();
  const asked = new Set([start.record.id]);
  const ahead: [id: string, by: TaskLink][] = [];
  let edges = 0;

  async function learn(id: string, task: Task | undefined): Promise<void> {
    const links = task ? await linksOf(reader, places, task) : [];
    if (edges > maxEdges) return;
    if (task) tasks.set(id, task);
    graph.set(id, links);
    for (const link of freedom.add(id, links)) {
      edges += link.ids.length;
      for (const other of link.ids.toReversed()) ahead.push([other, link]);
    }
  }

  function nextToRead(most: number): string[] {
    const ids: string[] = [];
    while (ids.length < most && asked.size < maxTasks && edges <= maxEdges && ahead.length > 0) {
      const [id, by] = ahead.pop() as [string, TaskLink];
      if (asked.has(id) || !freedom.holds(by)) continue;
      asked.add(id);
      ids.push(id);
    }
    return ids;
  }

  await learn(start.record.id, start);
  for (let most = 1; !freedom.isFree(start.record.id); most = Math.min(2 * most, maxReadsInRound)) {
    const ids = nextToRead(most);
    if (ids.length === 0) {
      const stuck = stuckIn(graph);
      const [first] = stuck.keys();
      return first === undefined ? undefined : { graph: knotOf(stuck, first), tasks };
    }
    await Promise.all(ids.map(async (id) => learn(id, await reader.task(id))));
  }
  return undefined;
}
