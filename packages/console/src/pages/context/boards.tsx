import type { ReactNode } from "react";
import { useRead } from "../../mesh/reading.ts";
import { useViewer } from "../../mesh/rights.ts";
import type { BoardChange, Project } from "../../mesh/wire.ts";
import { Json, JsonLine } from "../../parts/json.tsx";
import { TaskLink } from "../../parts/links.tsx";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Page, Panel } from "../../parts/page.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { Ago } from "../../parts/times.tsx";
import { hrefs, hrefWith, usePlace } from "../../shell/place.ts";
import { ContextTabs } from "./tabs.tsx";

const maxChanges = 100;
const changeColumns: Column<BoardChange>[] = [
  {
    title: "Value",
    is: "prose",
    cell: ({ deleted, value }) => (deleted ? <span className="muted">deleted</span> : <JsonLine value={value} />),
  },
  { title: "By", is: "spare", cell: ({ author }) => author },
  { title: "Task", is: "spare", cell: ({ taskId }) => taskId && <TaskLink id={taskId} /> },
  { title: "Changed", is: "spare figure", cell: ({ changedAt }) => <Ago at={changedAt} /> },
];

export function BoardsPage(): ReactNode {
  const { project: asked, key } = usePlace().query;
  const lack = useViewer().lacksIn("read", "context");
  // It counts every project's entries, which is too much to ask for again and again.
  const read = useRead<{ projects: Project[] }>(
    "/projects",
    {},
    { enabled: !lack, live: ({ projects }) => !projects.some(({ hasBoard }) => hasBoard) },
  );
  const names = read.data?.projects.filter(({ hasBoard }) => hasBoard).map(({ name }) => name) ?? [];
  const project = asked ?? names[0];
  return (
    <Page title="Context">
      <ContextTabs />
      <Loaded read={read} lack={lack}>
        {() =>
          project === undefined ? (
            <div className="panel">
              <Empty title="No project has a blackboard">
                Agents set a value with <code>mesh.board(project).set</code>, and people with{" "}
                <code>reach board set</code>.
              </Empty>
            </div>
          ) : (
            <>
              <Values project={project} projects={[...new Set([...names, project])]} />
              {key !== undefined && <History project={project} name={key} />}
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Values({ project, projects }: { project: string; projects: string[] }): ReactNode {
  const read = useRead<{ values: BoardChange[] }>("/board", { project }, { exact: true });
  const choice = (
    <select aria-label="Project" value={project} onChange={({ target }) => location.assign(hrefs.board(target.value))}>
      {projects.map((name) => (
        <option key={name} value={name}>
          {name}
        </option>
      ))}
    </select>
  );
  return (
    <Panel title={`The blackboard of ${project}`} aside={choice}>
      <Loaded read={read}>
        {({ values }) =>
          values.length === 0 ? (
            <Empty title="It has no values">Choose another project, or set one.</Empty>
          ) : (
            <Table
              label="Values"
              rows={values}
              keyOf={({ key }) => key}
              columns={[
                { title: "Key", cell: ({ key }) => <a href={hrefWith({ project, key })}>{key}</a> },
                ...changeColumns,
              ]}
            />
          )
        }
      </Loaded>
    </Panel>
  );
}

function History({ project, name }: { project: string; name: string }): ReactNode {
  const read = useRead<{ changes: BoardChange[] }>(
    "/board/history",
    { project, key: name, limit: maxChanges },
    { exact: true },
  );
  return (
    <Panel title={name} aside={<small>Its value, and its last {maxChanges} changes</small>}>
      <Loaded read={read}>
        {({ changes }) => (
          <>
            {changes[0]?.deleted === false && <Json label="Value" value={changes[0].value} />}
            {changes.length === 0 ? (
              <Empty title="This key was never set">Choose one above.</Empty>
            ) : (
              <Table
                label="Changes"
                rows={changes}
                keyOf={({ version }) => version}
                columns={[{ title: "Version", is: "figure", cell: ({ version }) => version }, ...changeColumns]}
              />
            )}
          </>
        )}
      </Loaded>
    </Panel>
  );
}
