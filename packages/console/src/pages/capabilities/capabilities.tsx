import type { ReactNode } from "react";
import { useRead } from "../../mesh/reading.ts";
import { useViewer } from "../../mesh/rights.ts";
import type { Offering, Queue } from "../../mesh/wire.ts";
import { Tags } from "../../parts/badge.tsx";
import { Filters } from "../../parts/filters.tsx";
import { whole } from "../../parts/format.ts";
import { legible } from "../../parts/legible.ts";
import { CapabilityLink } from "../../parts/links.tsx";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Page } from "../../parts/page.tsx";
import { Table } from "../../parts/table.tsx";
import { usePlace } from "../../shell/place.ts";
import { useRegistryLack } from "../agents/fleet.ts";
import { Hindrances } from "./standing.tsx";

type Row = [name: string, offerings: Offering[]];

export function CapabilitiesPage(): ReactNode {
  const { q = "" } = usePlace().query;
  const lack = useRegistryLack();
  const all = useRead<{ capabilities: Offering[] }>("/capabilities", {}, { enabled: !lack });
  const mayFind = !useViewer().lacks("call");
  const found = useRead<{ matches: { capability: string }[] }>(
    "/find",
    { query: q, limit: 20, offline: true },
    { enabled: mayFind && q !== "", live: false },
  );
  const meant = found.data?.matches.map(({ capability }) => capability) ?? [];
  return (
    <Page title="Capabilities">
      <Filters
        filters={[{ name: "q", label: "A name, or what you want done", example: "count the words of a text" }]}
      />
      <div className="panel">
        <Loaded read={all} lack={lack}>
          {({ capabilities }) => {
            const rows = matching(capabilities, q, meant);
            if (rows.length > 0) return <CapabilityTable rows={rows} />;
            if (found.isLoading) return <Loaded read={found}>{() => null}</Loaded>;
            if (q) return <Empty title="Nothing matches">Try other words, or clear the search.</Empty>;
            return (
              <Empty title="No capability is registered">
                Start an agent, or declare a workflow or an action with <code>reach apply</code>.
              </Empty>
            );
          }}
        </Loaded>
      </div>
    </Page>
  );
}

/** Those whose names have the text; then those that the mesh takes it to mean; then those that mention it. */
function matching(offerings: Offering[], text: string, meant: string[]): Row[] {
  const byName = Map.groupBy(offerings, ({ name }) => name);
  const having = (part: "name" | "description"): string[] =>
    offerings.filter((one) => one[part].toLowerCase().includes(text.toLowerCase())).map(({ name }) => name);
  return [...new Set([...having("name"), ...meant, ...having("description")])].flatMap((name): Row[] => {
    const own = byName.get(name);
    return own ? [[name, own]] : [];
  });
}

function CapabilityTable({ rows }: { rows: Row[] }): ReactNode {
  const queues = useRead<{ queues: Queue[] }>("/queues", {}, { enabled: !useViewer().lacksIn("read", "tasks") });
  const standing = new Map(queues.data?.queues.map((queue) => [queue.capability, queue]));
  return (
    <Table
      label="Capabilities"
      rows={rows}
      keyOf={([name]) => name}
      columns={[
        {
          title: "Capability",
          cell: ([name]) => (
            <>
              <CapabilityLink name={name} /> {standing.has(name) && <Hindrances queue={standing.get(name) as Queue} />}
            </>
          ),
        },
        {
          title: "Does",
          is: "prose",
          cell: ([, [newest]]) => <span className="clamp">{legible(newest?.description)}</span>,
        },
        {
          title: "Versions",
          is: "spare",
          cell: ([, own]) => <Tags tags={own.slice(0, 3).map(({ version }) => version)} />,
        },
        {
          title: "Instances",
          is: "spare figure",
          cell: ([, own]) => whole(own.reduce((sum, { liveInstances }) => sum + liveInstances, 0)),
        },
        {
          title: "Queued",
          is: "spare figure",
          cell: ([name]) => (standing.get(name)?.queued ? whole(standing.get(name)?.queued ?? 0) : undefined),
        },
      ]}
    />
  );
}
