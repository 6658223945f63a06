import type { ReactNode } from "react";
import { Badge, toneOf } from "../../parts/badge.tsx";
import { whole } from "../../parts/format.ts";
import { Graph } from "../../parts/graph.tsx";
import { hrefWith } from "../../shell/place.ts";
import { type Line, namesOf } from "./lines.ts";
import { directNeeds } from "./needs.ts";

const maxDrawn = 200;

/** Draws the run that the chosen line is, or is in, so that choosing a step which is a workflow goes into it. */
export function WorkflowGraph({
  runs,
  lines,
  chosen,
}: {
  runs: Line[];
  lines: Line[];
  chosen: Line | undefined;
}): ReactNode {
  const lineage: Line[] = [];
  for (let line = chosen; line; line = line.parent) lineage.push(line);
  const [run = runs[0] as Line, outer] = lineage.filter((line) => runs.includes(line));
  const steps = lines.filter(({ parent, node }) => parent === run && node.declared);
  const nodes = steps.slice(0, maxDrawn).map((line) => {
    const { name = "", state, items, capability, children } = line.node;
    const setbacks = items === undefined ? 0 : children.filter(({ error }) => error).length;
    return {
      id: name,
      title: name,
      tone: toneOf(state),
      href: hrefWith({ at: line.key }),
      current: lineage.includes(line),
      body: (
        <>
          <small>{items === undefined ? namesOf(line.node)[1] : `${whole(items)} × ${capability ?? "item"}`}</small>
          <span>
            <Badge state={state} />
          </span>
          {setbacks > 0 && <small>{whole(setbacks)} failed or fell back</small>}
        </>
      ),
    };
  });
  const edges = directNeeds(steps.slice(0, maxDrawn).map(({ node }) => node));
  return (
    <>
      {(runs.length > 1 || steps.length > maxDrawn) && (
        <p className="muted">
          The steps of <b>{namesOf(run.node)[0]}</b>
          {steps.length > maxDrawn && `: the first ${maxDrawn} of ${whole(steps.length)}. The waterfall has them all`}.{" "}
          {outer && <a href={hrefWith({ at: outer.key })}>Up to {namesOf(outer.node)[0]}</a>}
        </p>
      )}
      <Graph
        key={run.key}
        label="The workflow's steps"
        direction="LR"
        size={{ width: 168, height: 88 }}
        nodes={nodes}
        edges={edges}
      />
    </>
  );
}
