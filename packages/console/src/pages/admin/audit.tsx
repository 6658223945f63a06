import { type ReactNode, useState } from "react";
import { useRead } from "../../mesh/reading.ts";
import { useViewer } from "../../mesh/rights.ts";
import { finalStates } from "../../mesh/states.ts";
import type { AuditLine } from "../../mesh/wire.ts";
import { Badge } from "../../parts/badge.tsx";
import { Dialog } from "../../parts/dialog.tsx";
import { Filters } from "../../parts/filters.tsx";
import { moment, whole } from "../../parts/format.ts";
import { Json } from "../../parts/json.tsx";
import { legible } from "../../parts/legible.ts";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Page } from "../../parts/page.tsx";
import { Pager } from "../../parts/pager.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { hrefs, usePlace } from "../../shell/place.ts";
import { AdminTabs } from "./tabs.tsx";

export function AuditPage(): ReactNode {
  const { kind, outcome, caller, capability, act, page } = usePlace().query;
  const filter = { kind, outcome, caller, capability, act };
  const lack = useViewer().lacksIn("read", "audit");
  const read = useRead<{ lines: AuditLine[]; next?: string }>(
    "/audit",
    { ...filter, page, limit: 50 },
    { enabled: !lack, exact: true },
  );
  // Held here, since new lines soon push it off the page.
  const [opened, setOpened] = useState<AuditLine>();
  const details: Column<AuditLine> = {
    title: "Actions",
    is: "actions",
    cell: (line) => (
      <button type="button" onClick={() => setOpened(line)}>
        Details
      </button>
    ),
  };
  return (
    <Page title="Admin">
      <AdminTabs />
      <Filters
        filters={[
          { name: "kind", label: "Kind", choices: ["task", "act", "refusal"] },
          { name: "outcome", label: "Outcome", choices: [...finalStates, "unfinished", "refused"] },
          { name: "caller", label: "Who" },
          { name: "capability", label: "Capability", example: "order.*" },
          { name: "act", label: "Act", example: "ApplyConfig" },
        ]}
      />
      <div className="panel">
        <Loaded read={read} lack={lack}>
          {({ lines, next }) => (
            <>
              {lines.length > 0 ? (
                <Table
                  label="The audit log"
                  rows={lines}
                  keyOf={({ id, kind }) => `${kind} ${id}`}
                  columns={[...columns, details]}
                />
              ) : (
                <Empty title="No line here">
                  The log has each task, refusal and administrative act. Clear any filter to see them all.
                </Empty>
              )}
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </div>
      {opened && (
        <Dialog title="A line of the audit log" onClose={() => setOpened(undefined)}>
          <Json label="Line" value={opened} />
          <form method="dialog" className="buttons">
            <button type="submit">Close</button>
          </form>
        </Dialog>
      )}
    </Page>
  );
}

const columns: Column<AuditLine>[] = [
  { title: "When", is: "spare", cell: ({ at }) => <time dateTime={at}>{moment(at)}</time> },
  { title: "Who", is: "spare", cell: ({ identity }) => identity },
  {
    title: "What",
    is: "prose",
    cell: ({ kind, id, act, capability, count }) => (
      <>
        {kind === "task" ? <a href={hrefs.task(id)}>{capability}</a> : [act, capability].filter(Boolean).join(" ")}{" "}
        {count > 1 && <small>×{whole(count)}</small>}
      </>
    ),
  },
  { title: "Outcome", cell: ({ outcome }) => <Badge state={outcome} /> },
  { title: "Note", is: "spare prose", cell: ({ message }) => <span className="clamp muted">{legible(message)}</span> },
];
