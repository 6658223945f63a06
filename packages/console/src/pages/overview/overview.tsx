import type { ReactNode } from "react";
import { type Reading, useRead } from "../../mesh/reading.ts";
import { useViewer } from "../../mesh/rights.ts";
import type { Queue, Totals } from "../../mesh/wire.ts";
import { Forbidden, Loaded } from "../../parts/loaded.tsx";
import { Note } from "../../parts/note.tsx";
import { Page, Panel } from "../../parts/page.tsx";
import { PauseNote, usePauses } from "../../parts/pause.tsx";
import { Segments } from "../../parts/segments.tsx";
import { usePlace } from "../../shell/place.ts";
import { Alerts, useAlerts } from "./alerts.tsx";
import { CallMap } from "./call-map.tsx";
import { Folded } from "./folded.tsx";
import { MeasureCard } from "./measure-card.tsx";
import { measures } from "./measures.ts";
import { Work } from "./work.tsx";

const minute = 60_000;
const spans = new Map([
  ["5m", 5 * minute],
  ["1h", 60 * minute],
  ["24h", 1440 * minute],
  ["7d", 7 * 1440 * minute],
  ["30d", 30 * 1440 * minute],
]);

export function OverviewPage(): ReactNode {
  const { span: asked = "" } = usePlace().query;
  const span = spans.has(asked) ? asked : "5m";
  const viewer = useViewer();
  const lack = viewer.lacksIn("read", "tasks");
  const instead = !viewer.lacks("answer") ? (
    <>
      This one may answer what waits in <a href="#/inbox">the inbox</a>.
    </>
  ) : (
    !viewer.lacks("call") && (
      <>
        This one may see <a href="#/tasks">its own tasks</a>.
      </>
    )
  );
  const choices = Object.fromEntries([...spans.keys()].map((one) => [one, one]));
  return (
    <Page title="Overview" actions={<Segments label="How far back" name="span" current={span} choices={choices} />}>
      {lack ? <Forbidden lack={lack}>{instead}</Forbidden> : <Overview spanMs={spans.get(span) as number} />}
    </Page>
  );
}

function useTotals(spanMs: number, ...by: string[]): Reading<Totals> {
  return useRead("/totals", { spanMs, by });
}

function Overview({ spanMs }: { spanMs: number }): ReactNode {
  const alerts = useAlerts();
  const queues = useRead<{ queues: Queue[] }>("/queues").data?.queues ?? [];
  const overall = useTotals(spanMs);
  const series = useTotals(spanMs, "time");
  const pairs = useTotals(spanMs, "caller", "capability", "agent");
  const byCapability = useTotals(spanMs, "capability");
  const pauses = usePauses();
  return (
    <>
      <Loaded read={alerts}>
        {({ alerts: open }) =>
          open.length > 0 ? <Alerts alerts={open} /> : !alerts.error && <Note tone="good" title="No alert is open" />
        }
      </Loaded>
      <Folded others="Other pauses">
        {pauses.map((pause) => (
          <PauseNote key={JSON.stringify(pause.target)} pause={pause} actions />
        ))}
      </Folded>
      <Loaded read={series}>
        {(series) => (
          <>
            <Loaded read={overall}>
              {({ rows: [sum] }) => (
                <div className="measures">
                  {measures.map((measure) => (
                    <MeasureCard key={measure.title} measure={measure} overall={sum} series={series} askedMs={spanMs} />
                  ))}
                </div>
              )}
            </Loaded>
            <Panel title="Who calls whom" aside={<Shortfall of={pairs} />}>
              <Loaded read={pairs}>
                {(totals) => <CallMap totals={totals} activeMs={activeMsOf(series)} queues={queues} />}
              </Loaded>
            </Panel>
            <Panel title="Work by capability" aside={<Shortfall of={byCapability} />}>
              <Loaded read={byCapability}>{({ rows }) => <Work rows={rows} queues={queues} />}</Loaded>
            </Panel>
          </>
        )}
      </Loaded>
    </>
  );
}

function Shortfall({ of }: { of: Reading<Totals> }): ReactNode {
  return of.data?.truncated && <small>The least busy are left out. A shorter time has more of them</small>;
}

/** Rates count from the first thing that happened, or a mesh that has just started would seem idle. */
function activeMsOf({ rows, since, until, stepMs }: Totals): number {
  return Math.max(stepMs, Date.parse(until) - Date.parse(rows[0]?.at ?? since));
}
