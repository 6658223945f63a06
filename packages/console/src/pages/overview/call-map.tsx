import type { ReactNode } from "react";
import type { Queue, Totals } from "../../mesh/wire.ts";
import { percent, ratesFor, whole } from "../../parts/format.ts";
import { Graph, type GraphNode } from "../../parts/graph.tsx";
import { Empty } from "../../parts/loaded.tsx";
import { Table } from "../../parts/table.tsx";
import { hrefs, hrefWith, usePlace } from "../../shell/place.ts";
import { type Call, callsOf, type Party } from "./calls.ts";

/** Pairs: as many as can be taken in at a glance, and the most that are laid out. */
const usuallyDrawn = 14;
const maxDrawn = 60;
/** As the alert on failures has it by default. */
const alarming = 0.05;

const isAlarming = (...calls: Call[]): boolean =>
  calls.reduce((sum, { failures, judged }) => sum + failures - alarming * judged, 0) > 0;

export function CallMap({
  totals,
  activeMs,
  queues,
}: {
  totals: Totals;
  activeMs: number;
  queues: Queue[];
}): ReactNode {
  const wantsAll = usePlace().query.map === "all";
  const served = new Set(queues.filter(({ instances }) => instances > 0).map(({ capability }) => capability));
  const { parties, calls } = callsOf(totals.rows, served);
  if (calls.length === 0) {
    return (
      <Empty title="No calls in this time">
        Choose a longer time, or <a href="#/capabilities">try a capability</a>.
      </Empty>
    );
  }
  const failing = calls.filter((call) => isAlarming(call));
  const drawn = [...failing, ...calls.filter((call) => !isAlarming(call))]
    .slice(0, wantsAll ? maxDrawn : Math.min(maxDrawn, Math.max(usuallyDrawn, failing.length)))
    // So that the drawing keeps still while the rates change.
    .sort((a, b) => a.from.localeCompare(b.from) || a.to.localeCompare(b.to));
  const rate = ratesFor(calls[0]?.tasks ?? 0, activeMs);
  const callsTo = Map.groupBy(calls, ({ to }) => to);
  const partyOf = (id: string): Party => parties.get(id) as Party;
  const nodes = [...new Set(drawn.flatMap(({ from, to }) => [from, to]))].map((id) =>
    nodeOf(id, partyOf(id), isAlarming(...(callsTo.get(id) ?? []))),
  );
  const edges = drawn.map((call) => ({
    ...call,
    bad: isAlarming(call),
    label: (
      <>
        {rate(call.tasks)}
        {call.failures > 0 && <b>{percent(call.failures / call.judged)} fail</b>}
      </>
    ),
  }));
  return (
    <>
      <Graph label="Who calls whom" direction="LR" size={{ width: 160, height: 52 }} nodes={nodes} edges={edges} />
      {calls.length > usuallyDrawn && (
        <p className="muted">
          {drawn.length < calls.length &&
            `These are ${drawn.length} of ${whole(calls.length)} pairs: the failing, and then the busiest. `}
          <a href={hrefWith({ map: wantsAll ? undefined : "all" })}>{wantsAll ? "Draw fewer" : "Draw more"}</a>
        </p>
      )}
      <details>
        <summary>Show all as a table</summary>
        <Table
          label="Who calls whom"
          rows={calls}
          keyOf={({ from, to }) => `${from}\n${to}`}
          columns={[
            { title: "Caller", cell: ({ from }) => from },
            { title: "Calls", cell: ({ to }) => <a href={hrefOf(partyOf(to))}>{partyOf(to).name}</a> },
            { title: "Tasks", is: "figure", cell: ({ tasks }) => whole(tasks) },
            { title: "Rate", is: "figure", cell: ({ tasks }) => rate(tasks) },
            {
              title: "Failed",
              is: "figure",
              cell: ({ failures, judged }) => percent(judged ? failures / judged : undefined),
            },
          ]}
        />
      </details>
    </>
  );
}

function hrefOf({ name, kind }: Party): string | undefined {
  return kind === "caller" ? undefined : kind === "agent" ? hrefs.agent(name) : hrefs.capability(name);
}

function nodeOf(id: string, party: Party, failing: boolean): GraphNode {
  const { name, kind } = party;
  return {
    id,
    title: name,
    href: hrefOf(party),
    tone: failing ? "bad" : kind === "unserved" ? "warn" : kind === "caller" ? "plain" : undefined,
    body: <small>{kind === "unserved" ? "no agent took it" : failing ? `${kind}, failing` : kind}</small>,
  };
}
