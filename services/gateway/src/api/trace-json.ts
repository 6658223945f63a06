import { setImmediate as nextTurn } from "node:timers/promises";
import type { Trace, TraceNode } from "@agent-reach/sdk";

/** A millisecond or two of work. */
const nodesInOneTurn = 500;

/** Written over many turns, so that a large trace holds up no other request. It has no payloads, and so no verbatim text. */
export async function traceJson({ tasks, tree, ...rest }: Trace): Promise<string> {
  let text = `${JSON.stringify({ ...rest, taskCount: tasks.length }).slice(0, -1)},"tree":[`;
  const open: { nodes: readonly TraceNode[]; written: number }[] = [{ nodes: tree, written: 0 }];
  let count = 0;
  for (let level = open.at(-1); level; level = open.at(-1)) {
    const node = level.nodes[level.written++];
    if (!node) {
      open.pop();
      text += "]}";
      continue;
    }
    const { children, ...own } = node;
    text += `${level.written > 1 ? "," : ""}${JSON.stringify(own).slice(0, -1)},"children":[`;
    open.push({ nodes: children, written: 0 });
    if (++count % nodesInOneTurn === 0) await nextTurn();
  }
  return text;
}
