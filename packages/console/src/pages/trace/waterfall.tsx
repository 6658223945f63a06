// Only the lines in sight are in the page, so a trace of any size scrolls alike.
import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, type ReactNode, useEffect, useId, useMemo, useRef, useState } from "react";
import { isUnfinished } from "../../mesh/states.ts";
import { iconOf, toneOf } from "../../parts/badge.tsx";
import { compact, duration, money } from "../../parts/format.ts";
import { Icon } from "../../parts/icon.tsx";
import { useNow } from "../../parts/times.tsx";
import { hrefs } from "../../shell/place.ts";
import { type Line, namesOf, tokensOf, unfolded } from "./lines.ts";

const lineHeight = 32;
const steps: Record<string, number> = {
  ArrowUp: -1,
  ArrowDown: 1,
  PageUp: -10,
  PageDown: 10,
  Home: -Infinity,
  End: Infinity,
};

interface WaterfallProps {
  lines: Line[];
  chosen: Line | undefined;
  choose(line: Line): void;
}

export function Waterfall({ lines: all, chosen, choose }: WaterfallProps): ReactNode {
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());
  const lines = useMemo(() => unfolded(all, folded), [all, folded]);
  const box = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: lines.length,
    getScrollElement: () => box.current,
    estimateSize: () => lineHeight,
    overscan: 10,
  });
  const at = lines.findIndex(({ key }) => key === chosen?.key);
  // biome-ignore lint/correctness/useExhaustiveDependencies: lines that arrive above the chosen one must not move the view
  useEffect(() => {
    if (at >= 0) rows.scrollToIndex(at);
  }, [chosen?.key]);
  const scale = useScale(all);
  const id = useId();

  const toggle = ({ key }: Line): void => setFolded(folded.symmetricDifference(new Set([key])));

  function onKeyDown(event: KeyboardEvent): void {
    const [line, step] = [lines[at], steps[event.key]];
    const isOpen = line && line.node.children.length > 0 && !folded.has(line.key);
    if (event.altKey || event.metaKey) return;
    if (step) choose(lines[Math.max(0, Math.min(lines.length - 1, at + step))] as Line);
    else if (line && event.key === "ArrowLeft") isOpen ? toggle(line) : choose(line.parent ?? line);
    else if (line && event.key === "ArrowRight")
      folded.has(line.key) ? toggle(line) : choose((isOpen && lines[at + 1]) || line);
    else if (line?.node.taskId && event.key === "Enter") location.assign(hrefs.task(line.node.taskId));
    else return;
    event.preventDefault();
  }

  const inSight = rows.getVirtualItems();
  return (
    <div className="waterfall">
      <div className="line head" aria-hidden="true">
        <span>Task</span>
        <span className="spare">Agent</span>
        <span className="axis">
          <span>0</span>
          <span className="spare">{duration(scale.spanMs / 2)}</span>
          <span>{duration(scale.spanMs)}</span>
        </span>
        <span className="figure">Took</span>
        <span className="figure spare">Tokens</span>
        <span className="figure spare">Cost</span>
      </div>
      <div
        ref={box}
        role="tree"
        tabIndex={0}
        aria-label="The trace's tasks. Arrows move and fold, and Enter opens one"
        aria-activedescendant={inSight.some(({ index }) => index === at) ? `${id}-${at}` : undefined}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: rows.getTotalSize() }}>
          {inSight.map(({ index, start }) => {
            const line = lines[index] as Line;
            const open = line.node.children.length > 0 ? !folded.has(line.key) : undefined;
            return (
              // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the tree has the focus, and takes the keys
              <div
                key={line.key}
                id={`${id}-${index}`}
                role="treeitem"
                className="line"
                style={{ top: start }}
                aria-level={line.depth + 1}
                aria-posinset={line.position}
                aria-setsize={line.siblings}
                aria-selected={index === at}
                aria-expanded={open}
                onClick={({ target }) => {
                  if (open !== undefined && (target as Element).closest(".fold")) toggle(line);
                  choose(line);
                }}
              >
                <Cells line={line} open={open} scale={scale} />
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}

interface Scale {
  from: number;
  spanMs: number;
}

/** From the first submit to the last ending or, while something goes on, to now. */
function useScale(lines: Line[]): Scale {
  const now = useNow();
  const { from, to, goesOn } = useMemo(() => {
    let [from, to] = [Number.POSITIVE_INFINITY, 0];
    for (const { node } of lines) {
      if (!node.createdAt) continue;
      from = Math.min(from, Date.parse(node.createdAt));
      to = Math.max(to, Date.parse(node.endedAt ?? node.createdAt));
    }
    return { from, to, goesOn: lines.some(({ node }) => isUnfinished(node)) };
  }, [lines]);
  return { from, spanMs: Math.max(1, Math.max(to, goesOn ? now : 0) - from) };
}

function Cells({
  line: { node, depth },
  open,
  scale,
}: {
  line: Line;
  open: boolean | undefined;
  scale: Scale;
}): ReactNode {
  const [name, what] = namesOf(node);
  const tone = toneOf(node.state);
  const from = node.createdAt ? Date.parse(node.createdAt) : undefined;
  const to = node.endedAt ? Date.parse(node.endedAt) : isUnfinished(node) ? scale.from + scale.spanMs : from;
  const tookMs = from === undefined || to === undefined ? undefined : to - from;
  const waitedMs = node.startedAt ? Date.parse(node.startedAt) - (from ?? 0) : node.attempts === 0 ? (tookMs ?? 0) : 0;
  const share = (ms: number, of = scale.spanMs): string => `${(100 * ms) / (of || 1)}%`;
  return (
    <>
      <span className="name" style={{ paddingInlineStart: `calc(${Math.min(depth, 10)} * var(--indent))` }}>
        <span className="fold">{open !== undefined && <Icon name={open ? "open" : "closed"} />}</span>
        <span className={`sign ${tone}`} title={node.state}>
          <Icon name={iconOf(node.state)} />
        </span>
        <span className="cut">
          <bdi>{name}</bdi> {what && <small>{what}</small>}{" "}
          {(node.attempts ?? 0) > 1 && <small>×{node.attempts}</small>}
        </span>
        <span className="unseen">{node.state}</span>
      </span>
      <span className="cut muted spare">{node.agent}</span>
      <span className="track">
        {from !== undefined && tookMs !== undefined && (
          <span className={`bar ${tone}`} style={{ left: share(from - scale.from), width: share(tookMs) }}>
            <span title="Until an agent took it" style={{ width: share(waitedMs, tookMs) }} />
          </span>
        )}
      </span>
      <span className="figure">
        {tookMs === undefined ? <small>{node.state.replace("_", " ")}</small> : duration(tookMs)}
      </span>
      <span className="figure spare">{tokensOf(node) > 0 && compact(tokensOf(node))}</span>
      <span className="figure spare">{!!node.usage?.cost && money(node.usage.cost)}</span>
    </>
  );
}
