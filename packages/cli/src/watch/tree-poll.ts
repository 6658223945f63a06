// No stream tells of a whole tree, so its trace is read again and again.
import { pause, ReachError } from "@agent-reach/protocol";
import type { Mesh, TraceNode } from "@agent-reach/sdk";
import { type Drawable, type Row, rowsOf } from "../output/task-tree.ts";
import { noteOn } from "../output/trace-words.ts";

/** The watched task and all below it, at one moment. */
export interface Sighting extends Drawable {
  rows: Row[];
  /** How many tasks were read for it. */
  taskCount: number;
  truncated: boolean;
  /** Differs if any line's state or note does. */
  gist: string;
}

const briskMs = 250;
const idleMs = 2_000;

/** The least time between two reads. A watcher asks for at most 2,000 tasks a second, and reads a fifth of the time. */
export function restMs(taskCount: number, tookMs: number): number {
  return Math.max(briskMs, taskCount / 2, 4 * tookMs);
}

export async function sight(mesh: Mesh, id: string): Promise<Sighting> {
  const { tree: roots, budgets, tasks, truncated } = await mesh.trace(id);
  // A run's record of its own work has no node.
  const own = find(roots, id);
  const tree = own ? [own] : roots;
  const rows = rowsOf(tree, false, briefNoteOn);
  const gist = rows.map(({ label, node, note }) => `${label} ${node.state} ${node.attempts} ${note}`).join("\n");
  return { tree, usage: tree[0]?.usage, budgets, rows, taskCount: tasks.length, truncated, gist };
}

/** That a running task waits for its handler is in its state, and its note is wanted for what the handler says. */
function briefNoteOn(node: TraceNode, nested: boolean): string {
  return noteOn(node.waitingFor?.reason === "handler" ? { ...node, waitingFor: undefined } : node, nested);
}

function find(nodes: TraceNode[], id: string): TraceNode | undefined {
  for (const node of nodes) {
    const found = node.taskId === id && node.taken !== "joined" ? node : find(node.children, id);
    if (found) return found;
  }
  return undefined;
}

export class TreePoll {
  latest: Sighting | undefined;
  /** Why the last read failed. */
  trouble: ReachError | undefined;
  #nudged = new AbortController();

  /** Something has happened, so a tree that seemed idle is read as soon as its size allows. */
  readonly nudge = (): void => this.#nudged.abort();

  async run(mesh: Mesh, id: string, signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", this.nudge);
    for (let quietMs = 0; !signal.aborted; ) {
      const [startMs, before] = [performance.now(), this.latest];
      this.#nudged = new AbortController();
      try {
        this.latest = await sight(mesh, id);
        this.trouble = undefined;
      } catch (error) {
        if (!(error instanceof ReachError)) throw error;
        this.trouble = error;
      }
      // The time that an outage took says nothing of what a read costs.
      const leastMs = restMs(this.latest?.taskCount ?? 0, this.trouble ? 0 : performance.now() - startMs);
      quietMs = this.latest?.gist === before?.gist ? Math.min(idleMs, quietMs + briskMs) : 0;
      await pause(leastMs, signal);
      if (quietMs > leastMs) await pause(quietMs - leastMs, this.#nudged.signal);
    }
  }
}
