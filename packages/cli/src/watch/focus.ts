// The line of a tree that says most of where its work stands.
import type { Row } from "../output/task-tree.ts";

/** Among lines of one depth the lowest comes first, after any that needs help. */
const concerns: Record<string, number> = {
  failed: 1,
  timed_out: 1,
  running: 2,
  assigned: 2,
  queued: 3,
  waiting: 3,
  suspended: 4,
};
const gotOver: ReadonlySet<string | undefined> = new Set(["succeeded", "fell_back"]);

/** The deepest that is unfinished or has failed. A failure that something above it got over does not count. */
export function focusOf(rows: Row[]): Row | undefined {
  let best: { row: Row; depth: number; concern: number } | undefined;
  for (const row of rows) {
    const concern = needsHelp(row) ? 0 : concerns[row.node.state ?? ""];
    if (concern === undefined) continue;
    const above = ancestorsOf(row);
    if (hasFailed(row) && above.some(({ node }) => gotOver.has(node.state))) continue;
    const depth = above.length;
    if (!best || depth > best.depth || (depth === best.depth && concern < best.concern)) best = { row, depth, concern };
  }
  return best?.row;
}

/** The nearest first. */
export function ancestorsOf(row: Row): Row[] {
  const found: Row[] = [];
  for (let above = row.parent; above; above = above.parent) found.push(above);
  return found;
}

export function hasFailed({ node }: Row): boolean {
  return node.state === "failed" || node.state === "timed_out";
}

/** The other waits end by themselves, or lie with another line of the tree. */
export function needsHelp({ node: { waitingFor: wait } }: Row): boolean {
  return !!wait?.nextStep && !["handler", "children", "slot", "delay", "sleep", "backoff"].includes(wait.reason);
}
