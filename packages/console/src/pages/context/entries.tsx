import type { ReactNode } from "react";
import { useRead } from "../../mesh/reading.ts";
import { useViewer } from "../../mesh/rights.ts";
import type { SearchPage } from "../../mesh/wire.ts";
import { Tags } from "../../parts/badge.tsx";
import { Filters } from "../../parts/filters.tsx";
import { sentence, shortId } from "../../parts/format.ts";
import { legible } from "../../parts/legible.ts";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Opener } from "../../parts/opener.tsx";
import { Page } from "../../parts/page.tsx";
import { Pager } from "../../parts/pager.tsx";
import { Table } from "../../parts/table.tsx";
import { Ago } from "../../parts/times.tsx";
import { hrefs, usePlace } from "../../shell/place.ts";
import { ContextTabs } from "./tabs.tsx";

export function EntriesPage(): ReactNode {
  const { q, type, agent, project, traceId, page } = usePlace().query;
  const filter = { query: q, type, agent, project, traceId };
  // A search counts towards the share of reads that found something, so only the plain list is asked for again.
  const filtered = Object.values(filter).some(Boolean);
  const lack = useViewer().lacksIn("read", "context");
  const read = useRead<SearchPage>(
    "/context",
    { ...filter, page, limit: 50, content: false },
    { enabled: !lack, live: !filtered },
  );
  return (
    <Page title="Context" actions={<Opener label="An entry's id" hrefOf={hrefs.entry} />}>
      <ContextTabs />
      <Filters
        filters={[
          { name: "q", label: "Words" },
          { name: "type", label: "Type", example: "final_result" },
          { name: "agent", label: "Author" },
          { name: "project", label: "Project" },
          { name: "traceId", label: "Trace" },
        ]}
      />
      <div className="panel">
        <Loaded read={read} lack={lack}>
          {({ entries, next, warning }) => (
            <>
              {entries.length > 0 ? (
                <EntryTable entries={entries} />
              ) : filtered ? (
                <Empty title="No entry matches">
                  {warning ? sentence(warning) : "Try fewer words, or clear the filters."}
                </Empty>
              ) : (
                <Empty title="Nothing has been written yet">
                  Agents share what they know with <code>mesh.context.write</code>.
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

function EntryTable({ entries }: Pick<SearchPage, "entries">): ReactNode {
  return (
    <Table
      label="Entries"
      rows={entries}
      keyOf={({ id }) => id}
      columns={[
        {
          title: "Entry",
          is: "prose",
          cell: ({ id, summary }) => (
            <a className="clamp" href={hrefs.entry(id)}>
              {legible(summary).trim() || shortId(id)}
            </a>
          ),
        },
        { title: "Type", cell: ({ type }) => <Tags tags={[type]} /> },
        { title: "Author", is: "spare", cell: ({ author }) => author },
        { title: "Project", is: "spare", cell: ({ project }) => project },
        { title: "Builds on", is: "spare figure", cell: ({ parents }) => parents.length || undefined },
        { title: "Written", is: "spare figure", cell: ({ createdAt }) => <Ago at={createdAt} /> },
      ]}
    />
  );
}
