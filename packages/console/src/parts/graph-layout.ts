import { Graph, layout } from "@dagrejs/dagre";

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

/** All that a layout depends on. Nodes are numbered from 0, since names could meet an object's own members. */
export interface Shape {
  direction: "LR" | "TB";
  node: Size;
  nodes: number;
  edges: [from: number, to: number, label: Size | null][];
}

export interface Layout extends Size {
  /** Their centres. */
  nodes: Point[];
  edges: { path: string; label: Point }[];
}

const margin = 12;

export function layOut({ direction, node, nodes, edges }: Shape): Layout {
  const graph = new Graph();
  graph.setGraph({ rankdir: direction, nodesep: 18, edgesep: 14, ranksep: 44, marginx: margin, marginy: margin });
  for (let at = 0; at < nodes; at++) graph.setNode(`n${at}`, { ...node });
  for (const [from, to, label] of edges) graph.setEdge(`n${from}`, `n${to}`, { ...label, labelpos: "c" });
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const centres = Array.from({ length: nodes }, (_, at): Point => graph.node(`n${at}`));
  return {
    width,
    height,
    nodes: centres,
    edges: edges.map(([from, to]) => {
      const { points, x = 0, y = 0 } = graph.edge(`n${from}`, `n${to}`) as Partial<Point> & { points: Point[] };
      const [start, end] = [centres[from], centres[to]] as [Point, Point];
      if (from === to) return { path: loop(start, { x, y }, node), label: { x, y } };
      const bends = points.slice(1, -1);
      const through = [
        side(start, bends[0] ?? end, node, direction),
        ...bends,
        side(end, bends.at(-1) ?? start, node, direction),
      ];
      return { path: curve(through, direction), label: { x, y } };
    }),
  };
}

/** The middle of the side that faces a point. */
function side({ x, y }: Point, towards: Point, { width, height }: Size, direction: Shape["direction"]): Point {
  return direction === "LR"
    ? { x: x + (Math.sign(towards.x - x) * width) / 2, y }
    : { x, y: y + (Math.sign(towards.y - y) * height) / 2 };
}

/** It passes each point along the graph's direction. */
function curve(points: Point[], direction: Shape["direction"]): string {
  return points
    .map(({ x, y }, at) => {
      const before = points[at - 1];
      if (!before) return `M${x} ${y}`;
      const [midX, midY] = [(before.x + x) / 2, (before.y + y) / 2];
      return direction === "LR"
        ? `C${midX} ${before.y} ${midX} ${y} ${x} ${y}`
        : `C${before.x} ${midY} ${x} ${midY} ${x} ${y}`;
    })
    .join("");
}

function loop({ x, y }: Point, label: Point, { width, height }: Size): string {
  const [reach, bottom] = [width / 3, y + height / 2];
  return `M${x + reach} ${bottom}C${x + reach} ${label.y + 10} ${x - reach} ${label.y + 10} ${x - reach} ${bottom}`;
}
