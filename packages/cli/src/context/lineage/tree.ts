import { printable } from "../../output/printable.ts";
import { excerpt, table } from "../../output/table.ts";
import type { Caption, Link } from "./link.ts";

interface Node {
  link: Link;
  parents: Node[];
  children: Node[];
  /** The longest path down from it. */
  height: number;
  undrawnParents: number;
  /** Its line, from 1, once it is drawn. */
  number: number;
}

interface Place {
  node: Node;
  /** The parent that a line joins it to. */
  under?: Node | undefined;
  lane: number;
  /** It opens its lane. */
  branches?: boolean;
}

/** A branch that would lie further in begins again at the margin, so that no line grows with the lineage. */
const maxLanes = 8;

/**
 * Links, which come oldest first, as a tree. Each is drawn once, under the last of its parents to be drawn, and refers
 * back to the others by number. An entry's last child stays in its lane, so only side branches are indented.
 */
export function drawTree(links: readonly Link[], captionOf: Caption, heading = "SUMMARY"): string {
  const rows = [{ branch: "ENTRY", names: ["TYPE", "AUTHOR"], id: "ID", caption: heading }];
  for (const { node, under, lane, branches } of placesOf(nodesOf(links))) {
    const { link, number } = node;
    const lanes = branches ? `${"│ ".repeat(lane - 1)}├─` : "│ ".repeat(lane);
    const others = node.parents.filter((parent) => parent !== under).map((parent) => parent.number);
    const numbers = others.sort((a, b) => a - b).map((other) => `#${other}`);
    const references = others.length === 0 ? "" : `  ← ${under ? "also " : ""}${numbers.join(", ")}`;
    rows.push({
      branch: `${lanes}${under ? "●" : "○"} #${number}`,
      names: [link.type, link.author].map((name) => excerpt(name, 40)),
      id: link.id,
      caption: printable(captionOf(link)) + references,
    });
  }
  // Measuring text for a terminal is slow, and only the names need it.
  const widest = (column: "branch" | "id"): number => rows.reduce((most, row) => Math.max(most, row[column].length), 0);
  const [branchWidth, idWidth] = [widest("branch"), widest("id")];
  const middles = table(rows.map(({ names, id }) => [...names, id.padEnd(idWidth)])).split("\n");
  return rows.map(({ branch, caption }, at) => `${branch.padEnd(branchWidth)}  ${middles[at]}  ${caption}`).join("\n");
}

function nodesOf(links: readonly Link[]): Node[] {
  const byId = new Map<string, Node>();
  for (const link of links) {
    const parents = link.parents.flatMap((id) => byId.get(id) ?? []);
    const node: Node = { link, parents, children: [], height: 0, undrawnParents: parents.length, number: 0 };
    for (const parent of parents) parent.children.push(node);
    byId.set(link.id, node);
  }
  const nodes = [...byId.values()];
  for (const { parents, height } of nodes.toReversed()) {
    for (const parent of parents) parent.height = Math.max(parent.height, height + 1);
  }
  return nodes;
}

/** Depth first, with a stack of its own, since a lineage can be deeper than the call stack. */
function* placesOf(nodes: readonly Node[]): Generator<Place> {
  const starts = nodes.filter(({ parents }) => parents.length === 0);
  let drawn = 0;
  for (const start of starts) {
    const stack: Place[] = [{ node: start, lane: 0 }];
    for (let place = stack.pop(); place; place = stack.pop()) {
      const { node, lane } = place;
      node.number = ++drawn;
      yield place;
      const ready = node.children.filter((child) => --child.undrawnParents === 0);
      const [longest, ...sides] = ready.sort((a, b) => a.height - b.height).reverse();
      if (longest) stack.push({ node: longest, under: node, lane });
      for (const side of sides) {
        if (lane < maxLanes) stack.push({ node: side, under: node, lane: lane + 1, branches: true });
        else starts.push(side);
      }
    }
  }
}
