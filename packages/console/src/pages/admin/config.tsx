import type { ReactNode } from "react";
import { type Reading, useRead } from "../../mesh/reading.ts";
import { useViewer } from "../../mesh/rights.ts";
import type { ConfigDocument, ConfigVersion } from "../../mesh/wire.ts";
import { Badge } from "../../parts/badge.tsx";
import { moment, plural } from "../../parts/format.ts";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Page, Panel } from "../../parts/page.tsx";
import { Pager } from "../../parts/pager.tsx";
import { Ago } from "../../parts/times.tsx";
import { hrefWith, usePlace } from "../../shell/place.ts";
import { Diff } from "./diff.tsx";
import { AdminTabs } from "./tabs.tsx";

const pageSize = 20;

export function ConfigPage(): ReactNode {
  const { version: asked, page } = usePlace().query;
  const lack = useViewer().lacksIn("read", "config");
  const read = useRead<{ versions: ConfigVersion[] }>(
    "/config/history",
    { limit: pageSize, before: page },
    { enabled: !lack },
  );
  return (
    <Page title="Admin">
      <AdminTabs />
      <Loaded read={read} lack={lack}>
        {({ versions }) => {
          const shown = asked === undefined ? versions[0]?.version : Number(asked);
          const oldest = versions.at(-1)?.version ?? 0;
          return shown === undefined ? (
            <div className="panel">
              <Empty title="Nothing has been applied">
                Each <code>reach apply</code> of policies, limits, workflows or actions makes a version here.
              </Empty>
            </div>
          ) : (
            <div className="beside">
              <Panel title="History">
                <History versions={versions} shown={shown} />
                <Pager next={oldest > 1 ? String(oldest) : undefined} />
              </Panel>
              <Changes number={shown} />
            </div>
          );
        }}
      </Loaded>
    </Page>
  );
}

function History({ versions, shown }: { versions: ConfigVersion[]; shown: number }): ReactNode {
  return (
    <nav className="versions" aria-label="Versions">
      {versions.map(({ version, createdAt, author, changes }) => (
        <a key={version} href={hrefWith({ version })} aria-current={version === shown ? "true" : undefined}>
          <b>Version {version}</b>
          <small>
            {plural(changes.length, "change")} by <bdi>{author}</bdi>, <Ago at={createdAt} />
          </small>
        </a>
      ))}
    </nav>
  );
}

function useDocuments(version: number): Reading<{ documents: ConfigDocument[] }> {
  return useRead("/config", { version }, { live: false });
}

function Changes({ number }: { number: number }): ReactNode {
  // A link may name one that is no longer on the list's page.
  const history = useRead<{ versions: ConfigVersion[] }>(
    "/config/history",
    { limit: 1, before: number + 1 },
    { live: false },
  );
  const [version] = history.data?.versions ?? [];
  const [before, after] = [useDocuments(number - 1), useDocuments(number)];
  const rollback = version?.restoredVersion === undefined ? "" : `; a rollback to version ${version.restoredVersion}`;
  return (
    <Panel title={`Version ${number}`} aside={version && <small>{moment(version.createdAt) + rollback}</small>}>
      <Loaded read={after.data ? (before.data ? history : before) : (after as Reading<unknown>)}>
        {() =>
          version?.changes.map(({ kind, name, action }) => {
            const yamlIn = ({ data }: typeof after): string =>
              data?.documents.find((document) => document.kind === kind && document.name === name)?.yaml ?? "";
            return (
              <div key={`${kind} ${name}`} className="stack tight">
                <h3>
                  {kind} <bdi>{name}</bdi> <Badge state={action} />
                </h3>
                <Diff label={`${kind} ${name}`} before={yamlIn(before)} after={yamlIn(after)} />
              </div>
            );
          })
        }
      </Loaded>
    </Panel>
  );
}
