import { type ReactNode, useState } from "react";
import { path } from "../../mesh/address.ts";
import { post, send } from "../../mesh/http.ts";
import { useRead } from "../../mesh/reading.ts";
import { useViewer } from "../../mesh/rights.ts";
import type { DeadLetter, DeadLetterPage, Task } from "../../mesh/wire.ts";
import { Act, type Done } from "../../parts/act.tsx";
import { Tags } from "../../parts/badge.tsx";
import { Filters } from "../../parts/filters.tsx";
import { legible } from "../../parts/legible.ts";
import { AgentLink, TaskLink } from "../../parts/links.tsx";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Page } from "../../parts/page.tsx";
import { Pager } from "../../parts/pager.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { Ago } from "../../parts/times.tsx";
import { hrefs, usePlace } from "../../shell/place.ts";
import { mayRepeatEffect } from "../tasks/actions.tsx";
import { InboxTabs } from "./tabs.tsx";

const columns: Column<DeadLetter>[] = [
  { title: "Task", is: "spare", cell: ({ id }) => <TaskLink id={id} /> },
  {
    title: "Failure",
    is: "prose",
    cell: ({ id, capability, reason, message }) => (
      <>
        <div>
          <a href={hrefs.task(id)}>{capability}</a> <Tags tags={[reason]} />
        </div>
        <span className="clamp">{legible(message)}</span>
      </>
    ),
  },
  { title: "Agent", is: "spare", cell: ({ agent }) => <AgentLink name={agent} /> },
  { title: "Attempts", is: "spare figure", cell: ({ attempts }) => attempts },
  { title: "Failed", is: "spare figure", cell: ({ failedAt }) => <Ago at={failedAt} /> },
  { title: "Actions", is: "actions", cell: (letter) => <Actions letter={letter} /> },
];

export function DeadLettersPage(): ReactNode {
  const { capability, reason, agent, page } = usePlace().query;
  const lack = useViewer().lacksIn("read", "tasks");
  const read = useRead<DeadLetterPage>("/dead-letters", { capability, reason, agent, page }, { enabled: !lack });
  return (
    <Page title="Inbox">
      <InboxTabs />
      <Filters
        filters={[
          { name: "capability", label: "Capability" },
          { name: "reason", label: "Reason", example: "TIMED_OUT" },
          { name: "agent", label: "Agent" },
        ]}
      />
      <div className="panel">
        <Loaded read={read} lack={lack}>
          {({ letters, next }) => (
            <>
              {letters.length > 0 ? (
                <Table label="Dead letters" rows={letters} keyOf={({ id }) => id} columns={columns} />
              ) : capability || reason || agent ? (
                <Empty title="No dead letter matches">Names must match whole. Check them, or clear the filters.</Empty>
              ) : (
                <Empty title="No dead letters">
                  A task that fails with nothing left to deal with it waits here, for you to replay or drop.
                </Empty>
              )}
              <Pager next={next} />
              {letters.length > 10 && (
                <small>
                  To replay many at once, run <code>reach dead-letters replay --capability NAME</code>
                </small>
              )}
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

function Actions({ letter: { id, capability, reason } }: { letter: DeadLetter }): ReactNode {
  const viewer = useViewer();
  const lack = viewer.lacksIn("admin", "tasks", capability);
  // Its row stays for as long as the table holds still.
  const [fate, setFate] = useState<string>();
  if (fate) return <span className="muted">{fate}</span>;

  async function replay(): Promise<Done> {
    const task = await post<Task>(path`/dead-letters/${id}/replay`);
    setFate("replayed");
    return { title: "Replayed", more: <a href={hrefs.task(task.id)}>Follow the new task</a> };
  }

  async function drop(): Promise<Done> {
    await send(path`/dead-letters/${id}`, { method: "DELETE" });
    setFate("dropped");
    return { title: "Dropped", more: <a href={hrefs.task(id)}>Its task is still in history</a> };
  }

  return (
    <div className="buttons">
      <Act
        label="Replay"
        lack={lack ?? viewer.lacks("call", capability)}
        confirm={reason === "OUTCOME_UNKNOWN" ? ["Run this task again?", mayRepeatEffect] : undefined}
        run={replay}
      />
      <Act
        label="Drop"
        lack={lack}
        confirm={["Drop this dead letter?", "Its task stays in history, where it can still be retried."]}
        run={drop}
      />
    </div>
  );
}
