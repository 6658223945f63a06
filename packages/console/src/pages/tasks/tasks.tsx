import type { ReactNode } from "react";
import { useRead } from "../../mesh/reading.ts";
import { finalStates, unfinishedStates } from "../../mesh/states.ts";
import type { Task, TaskPage } from "../../mesh/wire.ts";
import { Badge } from "../../parts/badge.tsx";
import { Filters } from "../../parts/filters.tsx";
import { shortId } from "../../parts/format.ts";
import { legible } from "../../parts/legible.ts";
import { AgentLink } from "../../parts/links.tsx";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Opener } from "../../parts/opener.tsx";
import { Page } from "../../parts/page.tsx";
import { Pager } from "../../parts/pager.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { Ago, Took } from "../../parts/times.tsx";
import { hrefs, usePlace } from "../../shell/place.ts";
import { useTasksLack } from "./reading.ts";

const groups = new Map([
  ["unfinished", unfinishedStates],
  ["unsuccessful", ["failed", "timed_out"]],
]);

export function TasksPage(): ReactNode {
  const { state = "", capability, agent, label, traceId, page } = usePlace().query;
  // A root's id, less its dashes, is that of the trace which it begins.
  const filter = { state: groups.get(state) ?? state, capability, agent, label, traceId: traceId?.replaceAll("-", "") };
  const lack = useTasksLack();
  const read = useRead<TaskPage>("/tasks", { ...filter, page }, { enabled: !lack });
  return (
    <Page title="Tasks" actions={<Opener label="A task's id" hrefOf={hrefs.task} />}>
      <Filters
        filters={[
          { name: "state", label: "State", choices: [...groups.keys(), ...unfinishedStates, ...finalStates] },
          { name: "capability", label: "Capability" },
          { name: "agent", label: "Agent" },
          { name: "label", label: "Label", example: "order=123" },
          { name: "traceId", label: "Trace" },
        ]}
      />
      <div className="panel">
        <Loaded read={read} lack={lack}>
          {({ tasks, next }) => (
            <>
              {tasks.length > 0 ? (
                <Table label="Tasks" rows={tasks} keyOf={({ id }) => id} columns={columns} />
              ) : (
                <NoTasks more={!!next} filtered={Object.values(filter).some(Boolean)} />
              )}
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

function NoTasks({ more, filtered }: { more: boolean; filtered: boolean }): ReactNode {
  if (more) {
    return (
      <Empty title="None among these">
        The mesh looks through a part of the tasks for each page. Go on to the next, or name a capability.
      </Empty>
    );
  }
  if (filtered) return <Empty title="No task matches">Names must match whole. Check them, or clear the filters.</Empty>;
  return (
    <Empty title="No tasks yet">
      <a href="#/capabilities">Try a capability</a>, or run <code>reach call</code>.
    </Empty>
  );
}

/** That a handler is at work, or waits for its children, its state says already. */
function noteOn({ state, error, waitingFor }: Task): string | undefined {
  return error?.message ?? (state === "waiting" || state === "queued" ? waitingFor?.message : undefined);
}

export const stateColumns: Column<Task>[] = [
  { title: "State", cell: ({ state }) => <Badge state={state} /> },
  { title: "Agent", is: "spare", cell: ({ agent }) => <AgentLink name={agent} /> },
  { title: "Submitted", is: "figure", cell: ({ createdAt }) => <Ago at={createdAt} /> },
  { title: "Took", is: "spare figure", cell: ({ createdAt, endedAt }) => <Took from={createdAt} to={endedAt} /> },
  {
    title: "Note",
    is: "spare prose",
    cell: (task) => <span className="clamp muted">{legible(noteOn(task))}</span>,
  },
];

const columns: Column<Task>[] = [
  { title: "Task", cell: ({ id, capability }) => <a href={hrefs.task(id)}>{capability}</a> },
  { title: "Id", is: "spare", cell: ({ id }) => <code title={id}>{shortId(id)}</code> },
  ...stateColumns,
];
