import { type ReactNode, useMemo } from "react";
import { path } from "../../mesh/address.ts";
import { useRead } from "../../mesh/reading.ts";
import { isUnfinished } from "../../mesh/states.ts";
import type { Trace } from "../../mesh/wire.ts";
import { Badge } from "../../parts/badge.tsx";
import { money, whole } from "../../parts/format.ts";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Note } from "../../parts/note.tsx";
import { Facts, Page, Panel } from "../../parts/page.tsx";
import { Segments } from "../../parts/segments.tsx";
import { Ago, Took } from "../../parts/times.tsx";
import { WholeId } from "../../parts/whole-id.tsx";
import { href, hrefWith, replacePlace, usePlace } from "../../shell/place.ts";
import { Cause } from "./cause.tsx";
import { LineDetails } from "./line-details.tsx";
import { culpritOf, linesOf, namesOf } from "./lines.ts";
import { Waterfall } from "./waterfall.tsx";
import { WorkflowGraph } from "./workflow-graph.tsx";

const maxTasks = 50_000;
/** What a notice or an `onComplete` starts may join a trace that seems to have ended. */
const afterglowMs = 10_000;

function mayChange({ tree }: Trace): boolean {
  return linesOf(tree).some(
    ({ node }) => isUnfinished(node) || Date.now() - Date.parse(node.endedAt ?? "") < afterglowMs,
  );
}

export function TracePage({ id }: { id: string }): ReactNode {
  const read = useRead<Trace>(path`/traces/${id}`, { limit: maxTasks }, { live: mayChange });
  const [root] = read.data?.tree ?? [];
  return (
    <Page
      title={root ? `Trace of ${namesOf(root)[0]}` : "Trace"}
      under={["Traces", "/traces"]}
      status={root && <Badge state={root.state} />}
      lead={<WholeId id={read.data?.traceId ?? id} />}
      actions={
        read.data && (
          <a className="button" href={href("/context", { traceId: read.data.traceId })}>
            Context that it wrote
          </a>
        )
      }
    >
      <Loaded read={read}>{(trace) => <Details trace={trace} />}</Loaded>
    </Page>
  );
}

function Details({ trace }: { trace: Trace }): ReactNode {
  const { at, view, show = "all" } = usePlace().query;
  const lines = useMemo(() => linesOf(trace.tree), [trace.tree]);
  const shown = useMemo(() => (show === "trouble" ? lines.filter(({ troubled }) => troubled) : lines), [lines, show]);
  const culprit = useMemo(() => culpritOf(lines), [lines]);
  const runs = useMemo(() => lines.filter(({ node }) => node.children.some(({ declared }) => declared)), [lines]);
  const chosen = lines.find(({ key }) => key === at) ?? culprit ?? lines[0];
  const asGraph = view === "graph" && runs.length > 0;
  const choices = (
    <div className="buttons">
      {!asGraph && (
        <Segments
          label="Which lines"
          name="show"
          current={show}
          choices={{ all: "All", trouble: "Failed or unfinished" }}
        />
      )}
      {runs.length > 0 && (
        <Segments
          label="Drawn as"
          name="view"
          current={asGraph ? "graph" : "waterfall"}
          choices={{ waterfall: "Waterfall", graph: "Graph" }}
        />
      )}
    </div>
  );
  return (
    <>
      {culprit && <Cause culprit={culprit} />}
      <Summary trace={trace} tasks={lines.filter(({ node }) => node.kind === "task" && node.taskId).length} />
      {trace.truncated && (
        <Note tone="warn" title={`Only the newest ${whole(maxTasks)} tasks are shown and added up`}>
          <code>reach trace --limit</code> reads more.
        </Note>
      )}
      <Panel title={asGraph ? "Workflow" : "Waterfall"} aside={choices}>
        {asGraph ? (
          <WorkflowGraph runs={runs} lines={lines} chosen={chosen} />
        ) : shown.length > 0 ? (
          <Waterfall lines={shown} chosen={chosen} choose={({ key }) => replacePlace(hrefWith({ at: key }))} />
        ) : (
          <Empty title="Nothing failed, and all has ended">Choose All to see every line.</Empty>
        )}
      </Panel>
      {chosen && <LineDetails line={chosen} />}
    </>
  );
}

function Summary({ trace: { tree, usage, budgets, traceId }, tasks }: { trace: Trace; tasks: number }): ReactNode {
  const [{ createdAt, endedAt } = {}] = tree;
  const spending = budgets.flatMap(({ limit, spent }) =>
    (["tokens", "cost", "tasks"] as const).flatMap((measure) => {
      const [most, show] = [limit[measure], measure === "cost" ? money : whole];
      return most === undefined ? [] : `${measure}: ${spent ? `${show(spent[measure])} of ` : ""}${show(most)}`;
    }),
  );
  return (
    <div className="panel">
      <Facts
        facts={{
          Began: createdAt && <Ago at={createdAt} />,
          [endedAt ? "Took" : "So far"]: createdAt && <Took from={createdAt} to={endedAt} />,
          Tasks: <a href={href("/tasks", { traceId })}>{whole(tasks)}</a>,
          Tokens: usage && `${whole(usage.inputTokens)} in, ${whole(usage.outputTokens)} out`,
          Cost: usage && money(usage.cost),
          Budget: spending.slice(0, 6).join("; "),
        }}
      />
    </div>
  );
}
