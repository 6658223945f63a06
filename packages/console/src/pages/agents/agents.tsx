import type { ReactNode } from "react";
import { useRead } from "../../mesh/reading.ts";
import { useViewer } from "../../mesh/rights.ts";
import type { Totals } from "../../mesh/wire.ts";
import { Badge, Tags } from "../../parts/badge.tsx";
import { Filters } from "../../parts/filters.tsx";
import { percent, whole } from "../../parts/format.ts";
import { AgentLink, CapabilityLink } from "../../parts/links.tsx";
import { Load } from "../../parts/load.tsx";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Page } from "../../parts/page.tsx";
import { PauseButton, pauseOf, usePauses } from "../../parts/pause.tsx";
import { Table } from "../../parts/table.tsx";
import { usePlace } from "../../shell/place.ts";
import { type Agent, agentsOf, useInstances, useRegistryLack } from "./fleet.ts";

export function AgentsPage(): ReactNode {
  const { q = "", status } = usePlace().query;
  const fits = (agent: Agent): boolean =>
    (!status || agent.status === status) &&
    [agent.name, ...agent.capabilities, ...agent.tags].some((name) => name.toLowerCase().includes(q.toLowerCase()));
  return (
    <Page title="Agents">
      <Filters
        filters={[
          { name: "q", label: "Name, capability or tag" },
          { name: "status", label: "Status", choices: ["busy", "idle", "draining", "gone"] },
        ]}
      />
      <div className="panel">
        <Loaded read={useInstances()} lack={useRegistryLack()}>
          {({ agents }) => <AgentTable agents={agentsOf(agents).filter(fits)} filtered={agents.length > 0} />}
        </Loaded>
      </div>
    </Page>
  );
}

function AgentTable({ agents, filtered }: { agents: Agent[]; filtered: boolean }): ReactNode {
  const pauses = usePauses();
  const enabled = !useViewer().lacksIn("read", "tasks");
  const recent = useRead<Totals>("/totals", { spanMs: 5 * 60_000, by: "agent" }, { enabled }).data?.rows;
  const failed = new Map(
    recent?.flatMap(({ agent, attempts, failedAttempts }) =>
      failedAttempts > 0 ? [[agent, failedAttempts / attempts]] : [],
    ),
  );
  if (agents.length === 0 && filtered)
    return <Empty title="No agent matches">Clear the filters to see them all.</Empty>;
  if (agents.length === 0) {
    return (
      <Empty title="No agent is attached">
        Run a program that calls <code>mesh.serve</code>, or make a script one with <code>reach exec</code>.
      </Empty>
    );
  }
  return (
    <Table
      label="Agents"
      rows={agents}
      keyOf={({ name }) => name}
      columns={[
        { title: "Agent", cell: ({ name }) => <AgentLink name={name} /> },
        {
          title: "Status",
          cell: ({ name, status }) => <Badge state={pauseOf(pauses, { agent: name }) ? "paused" : status} />,
        },
        {
          title: "Failed in 5 min",
          is: "figure",
          cell: ({ name }) =>
            failed.has(name) ? (
              <span className="bad" title="Of its attempts, also those that a retry made up for">
                {percent(failed.get(name))}
              </span>
            ) : undefined,
        },
        { title: "Instances", is: "spare figure", cell: ({ live }) => whole(live) },
        { title: "Slots in use", is: "spare", cell: ({ active, slots }) => <Load used={active} of={slots} /> },
        { title: "Versions", is: "spare", cell: ({ versions }) => <Tags tags={versions} /> },
        {
          title: "Capabilities",
          is: "spare prose",
          cell: ({ capabilities }) => <Capabilities names={capabilities} max={3} />,
        },
        { title: "Actions", is: "actions", cell: ({ name }) => <PauseButton target={{ agent: name }} /> },
      ]}
    />
  );
}

export function Capabilities({ names, max }: { names: string[]; max: number }): ReactNode {
  return (
    <span className="names">
      {names.slice(0, max).map((name) => (
        <CapabilityLink key={name} name={name} />
      ))}
      {names.length > max && <span className="muted">and {whole(names.length - max)} more</span>}
    </span>
  );
}
