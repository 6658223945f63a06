import type { Roster } from "../../fleet/roster.ts";
import type { Reader } from "../../ledger/reader.ts";
import type { Task } from "../../task/record.ts";
import { type Graph, knotOf, reachedFrom, stuckIn } from "./graph.ts";
import { Links, type TaskLink } from "./links.ts";

/** As read at several instants, so it is a deadlock only if none of it has changed since. */
export interface Knot {
  graph: Graph<TaskLink>;
  tasks: ReadonlyMap<string, Task>;
}

const maxTasks = 2500;
/** From a task to one that it waits for. The work of a round goes by these, and one task can have a thousand. */
const maxEdges = 20_000;
/** A chain is read one task in a round, so this bounds the length of a cycle. */
const maxRounds = 250;
const maxReadsInRound = 256;

/**
 * Finds the knot that holds a task for ever, if there is one. One task that can go on frees all that wait for it, so
 * it reads a few at a time and goes deep first: a parent with a child at work costs one read.
 */
export async function findKnot(reader: Reader, roster: Roster, start: Task): Promise<Knot | undefined> {
  const { id } = start.record;
  const links = new Links(reader, roster);
  const tasks = new Map([[id, start]]);
  const graph = new Map([[id, await links.of(start)]]);
  for (let round = 0; round < maxRounds && isWithinBounds(graph); round++) {
    const suspects = stuckIn(graph);
    if (!suspects.has(id)) return undefined;
    const unread = [...reachedFrom(suspects, id)].filter((other) => !graph.has(other));
    const proven = provenIn(suspects);
    const [first] = proven.keys();
    if (first !== undefined) return { graph: knotOf(proven, first), tasks };
    await Promise.all(
      unread.slice(0, Math.min(2 ** round, maxReadsInRound)).map(async (other) => {
        const task = await reader.task(other);
        if (task) tasks.set(other, task);
        graph.set(other, task ? await links.of(task) : []);
      }),
    );
  }
  return undefined;
}

function isWithinBounds(graph: Graph<TaskLink>): boolean {
  const counted = new Set<TaskLink>();
  let edges = 0;
  for (const links of graph.values()) {
    for (const link of links) {
      if (!counted.has(link)) edges += link.ids.length;
      if (edges > maxEdges) return false;
      counted.add(link);
    }
  }
  return graph.size <= maxTasks;
}

/** Those that are stuck even if every task that has not been read can go on. */
function provenIn(suspects: Graph<TaskLink>): Graph<TaskLink> {
  const links = new Set([...suspects.values()].flat());
  const unread = [...links].flatMap(({ ids }) => ids.filter((id) => !suspects.has(id)));
  return stuckIn(new Map([...suspects, ...unread.map((id): [string, TaskLink[]] => [id, []])]));
}
