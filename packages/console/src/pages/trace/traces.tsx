import type { ReactNode } from "react";
import { useRead } from "../../mesh/reading.ts";
import type { Task, TaskPage } from "../../mesh/wire.ts";
import { Filters } from "../../parts/filters.tsx";
import { shortId } from "../../parts/format.ts";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Opener } from "../../parts/opener.tsx";
import { Page } from "../../parts/page.tsx";
import { Pager } from "../../parts/pager.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { hrefs, usePlace } from "../../shell/place.ts";
import { useTasksLack } from "../tasks/reading.ts";
import { stateColumns } from "../tasks/tasks.tsx";

const columns: Column<Task>[] = [
  { title: "Trace", cell: ({ traceId, capability }) => <a href={hrefs.trace(traceId)}>{capability}</a> },
  { title: "Id", is: "spare", cell: ({ traceId }) => <code title={traceId}>{shortId(traceId)}</code> },
  ...stateColumns,
];

export function TracesPage(): ReactNode {
  const { capability, label, page } = usePlace().query;
  const lack = useTasksLack();
  const read = useRead<TaskPage>("/tasks", { capability, label, page, limit: 200 }, { enabled: !lack });
  return (
    <Page
      title="Traces"
      lead="Each is all that one request set off."
      actions={<Opener label="A trace's id, or a task's" hrefOf={hrefs.trace} />}
    >
      <Filters
        filters={[
          { name: "capability", label: "Capability" },
          { name: "label", label: "Label", example: "order=123" },
        ]}
      />
      <div className="panel">
        <Loaded read={read} lack={lack}>
          {({ tasks, next }) => (
            <>
              {tasks.length > 0 ? (
                <Table label="Traces" rows={topmostOf(tasks)} keyOf={({ traceId }) => traceId} columns={columns} />
              ) : (
                <Empty title="No trace here">
                  Clear any filter, or <a href="#/capabilities">try a capability</a> to start one.
                </Empty>
              )}
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

/** Of each trace, the task on this page that is nearest its root. */
function topmostOf(tasks: Task[]): Task[] {
  const traces = Map.groupBy(tasks, ({ traceId }) => traceId).values();
  return [...traces].map((own) => own.reduce((top, task) => (task.hops <= top.hops ? task : top)));
}
