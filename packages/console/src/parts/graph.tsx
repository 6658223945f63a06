// Nodes are links in an ordinary scrolling box, so the keyboard, the browser's search and its zoom work on a graph too.
import { type ReactNode, useEffect, useId, useMemo, useRef, useState } from "react";
import type { Tone } from "./badge.tsx";
import { layOut, type Shape, type Size } from "./graph-layout.ts";
import { Scroller } from "./scroller.tsx";

export interface GraphNode {
  id: string;
  title: string;
  body: ReactNode;
  tone?: Tone | undefined;
  href?: string | undefined;
  current?: boolean | undefined;
}

export interface GraphEdge {
  from: string;
  to: string;
  label?: ReactNode;
  bad?: boolean | undefined;
}

interface GraphProps {
  label: string;
  direction: Shape["direction"];
  size: Size;
  nodes: GraphNode[];
  /** One with an end that is not among the nodes is left out. */
  edges: GraphEdge[];
}

const labelSize = { width: 76, height: 34 };
/** Below this, text cannot be read, so the graph scrolls instead. */
const minScale = 0.75;

export function Graph({ label, direction, size, nodes, edges: all }: GraphProps): ReactNode {
  const places = new Map(nodes.map(({ id }, at) => [id, at]));
  const edges = all.filter(({ from, to }) => places.has(from) && places.has(to));
  const frame = useRef<HTMLDivElement>(null);
  const room = useWidth(frame);
  const shape = JSON.stringify({
    direction: room < 3 * size.width ? "TB" : direction,
    node: size,
    nodes: nodes.length,
    edges: edges.map(({ from, to, label }) => [places.get(from), places.get(to), label ? labelSize : null]),
  });
  // Figures change all the time, and the shape seldom.
  const layout = useMemo(() => layOut(JSON.parse(shape)), [shape]);
  useCurrentInView(frame, room);
  const arrow = useId();
  const zoom = Math.min(1, Math.max(minScale, room / layout.width));
  return (
    <div ref={frame}>
      <Scroller label={`${label}, as a graph`} className="graph">
        <div className="canvas" style={{ width: layout.width, height: layout.height, zoom }}>
          <svg width={layout.width} height={layout.height} aria-hidden="true">
            <marker id={arrow} viewBox="0 0 8 8" refX={7.5} refY={4} markerWidth={6} markerHeight={6} orient="auto">
              <path d="M0 0 8 4 0 8z" />
            </marker>
            {edges.map(({ from, to, bad }, at) => (
              <path
                key={JSON.stringify([from, to])}
                className={bad ? "edge bad" : "edge"}
                d={layout.edges[at]?.path}
                markerEnd={`url(#${arrow})`}
              />
            ))}
          </svg>
          {edges.map(({ from, to, label }, at) => {
            const { x, y } = layout.edges[at]?.label ?? {};
            return (
              label && (
                <span
                  key={JSON.stringify([from, to])}
                  className="edge-label"
                  style={{ left: x, top: y }}
                  aria-hidden="true"
                >
                  {label}
                </span>
              )
            );
          })}
          {nodes.map(({ id, title, body, tone = "", href, current }, at) => (
            <a
              key={id}
              className={`node ${tone}`}
              href={href}
              title={title}
              aria-current={current ? "true" : undefined}
              style={{ ...size, left: layout.nodes[at]?.x, top: layout.nodes[at]?.y }}
            >
              <b>{title}</b> {body}
            </a>
          ))}
        </div>
      </Scroller>
    </div>
  );
}

type Frame = { current: HTMLElement | null };

function useWidth(frame: Frame): number {
  const [width, setWidth] = useState(Number.POSITIVE_INFINITY);
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth((entry?.contentRect.width ?? 0) - 4));
    observer.observe(frame.current as HTMLElement);
    return () => observer.disconnect();
  }, [frame]);
  return width;
}

/** Whenever its room changes, and by moving only the graph: the page stays where it is. */
function useCurrentInView(frame: Frame, room: number): void {
  useEffect(() => {
    const scroller = frame.current?.firstElementChild;
    const node = scroller?.querySelector("[aria-current]")?.getBoundingClientRect();
    if (!scroller || !node || !Number.isFinite(room)) return;
    const box = scroller.getBoundingClientRect();
    scroller.scrollBy(
      node.x + node.width / 2 - (box.x + box.width / 2),
      node.y + node.height / 2 - (box.y + box.height / 2),
    );
  }, [frame, room]);
}
