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
const maxRounds = 100;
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
  for (let round = 0; round < maxRounds && graph.size <= maxTasks; round++) {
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

/** Those that are stuck even if every task that has not been read can go on. */
function provenIn(suspects: Graph<TaskLink>): Graph<TaskLink> {
  const links = new Set([...suspects.values()].flat());
  const unread = [...links].flatMap(({ ids }) => ids.filter((id) => !suspects.has(id)));
  return stuckIn(new Map([...suspects, ...unread.map((id): [string, TaskLink[]] => [id, []])]));
}
