// A trace's tree as the lines of a waterfall.
import { hasFailed, isUnfinished } from "../../mesh/states.ts";
import type { TraceNode } from "../../mesh/wire.ts";

export interface Line {
  /** The same in every reading of the trace: its task's id, or else its place under its parent. */
  key: string;
  node: TraceNode;
  parent: Line | undefined;
  depth: number;
  /** Among its siblings, from 1. */
  position: number;
  siblings: number;
  /** It, or something below it, has failed or has not ended. */
  troubled: boolean;
}

/** Every node, depth first. */
export function linesOf(tree: readonly TraceNode[]): Line[] {
  const lines: Line[] = [];
  const keys = new Set<string>();
  const add = (nodes: readonly TraceNode[], parent: Line | undefined): void => {
    for (const [at, node] of nodes.entries()) {
      // Two steps can have joined one task.
      const key = node.taskId && !keys.has(node.taskId) ? node.taskId : `${parent?.key}/${at}`;
      keys.add(key);
      const troubled = hasFailed(node) || isUnfinished(node) || node.error !== undefined;
      const line = {
        key,
        node,
        parent,
        depth: parent ? parent.depth + 1 : 0,
        position: at + 1,
        siblings: nodes.length,
        troubled,
      };
      lines.push(line);
      add(node.children, line);
      if (parent && line.troubled) parent.troubled = true;
    }
  };
  add(tree, undefined);
  return lines;
}

export function unfolded(lines: readonly Line[], folded: ReadonlySet<string>): Line[] {
  let foldDepth = Number.POSITIVE_INFINITY;
  return lines.filter(({ key, depth }) => {
    if (depth > foldDepth) return false;
    foldDepth = folded.has(key) ? depth : Number.POSITIVE_INFINITY;
    return true;
  });
}

/** Where the trouble begins: down from the top, through what failed or else has not ended, for as long as there is one. */
export function culpritOf(lines: readonly Line[]): Line | undefined {
  const follow = (fits: (node: TraceNode) => boolean): Line | undefined =>
    lines.reduce<Line | undefined>(
      (found, line) => (line.parent === found && fits(line.node) ? line : found),
      undefined,
    );
  return follow(hasFailed) ?? follow(isUnfinished);
}

/** Its name, and what it is where the name does not say. */
export function namesOf({ kind, name, capability }: TraceNode): [name: string, what: string | undefined] {
  const what = [kind === "task" || kind === "round" ? undefined : kind, capability].filter(Boolean).join(" ");
  return name === undefined ? [what, undefined] : [name, what || undefined];
}

export function tokensOf({ usage }: Pick<TraceNode, "usage">): number {
  return usage ? usage.inputTokens + usage.outputTokens : 0;
}
