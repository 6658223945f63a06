import type { ReactNode } from "react";
import { isUnfinished } from "../../mesh/states.ts";
import type { Task } from "../../mesh/wire.ts";
import { Badge } from "../../parts/badge.tsx";
import { InstanceId } from "../../parts/instance-id.tsx";
import { legible } from "../../parts/legible.ts";
import { AgentLink } from "../../parts/links.tsx";
import { Empty } from "../../parts/loaded.tsx";
import { Panel } from "../../parts/page.tsx";
import { Table } from "../../parts/table.tsx";
import { Ago, Took } from "../../parts/times.tsx";

export function Attempts({ task }: { task: Task }): ReactNode {
  return (
    <Panel title="Attempts" aside={<small>The limit is {task.maxAttempts}</small>}>
      {task.attempts.length === 0 ? (
        <Empty title="No agent has taken it">
          {isUnfinished(task)
            ? "The top of this page says what it waits for."
            : "It ended without needing one, or before one came."}
        </Empty>
      ) : (
        <Table
          label="Attempts"
          rows={task.attempts}
          keyOf={({ number }) => number}
          columns={[
            { title: "No.", is: "spare figure", cell: ({ number }) => number },
            { title: "Outcome", cell: ({ outcome }) => <Badge state={outcome ?? task.state} /> },
            { title: "Agent", cell: ({ agent }) => <AgentLink name={agent} /> },
            { title: "Version", is: "spare", cell: ({ version }) => version },
            {
              title: "Instance",
              is: "spare",
              cell: ({ instance }) => <InstanceId id={instance} />,
            },
            { title: "Started", is: "spare figure", cell: ({ startedAt }) => <Ago at={startedAt} /> },
            {
              title: "Took",
              is: "spare figure",
              cell: ({ startedAt, endedAt }) => <Took from={startedAt} to={endedAt} />,
            },
            {
              title: "Error",
              is: "prose",
              cell: ({ error }) => error && <span className="said">{legible(error.message)}</span>,
            },
          ]}
        />
      )}
    </Panel>
  );
}
