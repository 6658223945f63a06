import type { ReactNode } from "react";
import { path } from "../../mesh/address.ts";
import { useRead } from "../../mesh/reading.ts";
import type { Entry } from "../../mesh/wire.ts";
import { Tags } from "../../parts/badge.tsx";
import { Json } from "../../parts/json.tsx";
import { legible } from "../../parts/legible.ts";
import { TaskLink, TraceLink } from "../../parts/links.tsx";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Facts, Panel } from "../../parts/page.tsx";
import { Ago } from "../../parts/times.tsx";
import { href, hrefs } from "../../shell/place.ts";

/** Of a summary that stands as a title. */
export const maxTitleLength = 100;

export function EntryDetails({ id, isSubject }: { id: string; isSubject: boolean }): ReactNode {
  const read = useRead<Entry>(path`/context/${id}`, {}, { live: false, exact: true });
  const own = !isSubject && (
    <a className="button" href={hrefs.entry(id)}>
      Open its lineage
    </a>
  );
  return (
    <Panel title="Entry" aside={own}>
      <Loaded read={read}>
        {(entry) =>
          entry.hidden ? (
            <Empty title="Hidden from you">Its author named who may see it. Ask one of them, or sign in as one.</Empty>
          ) : (
            <>
              {entry.summary && (!isSubject || entry.summary.length > maxTitleLength) && (
                <p className="said">{legible(entry.summary)}</p>
              )}
              <Facts
                facts={{
                  Type: entry.type,
                  Author: entry.author,
                  Written: <Ago at={entry.createdAt} />,
                  "By the task": entry.taskId && <TaskLink id={entry.taskId} />,
                  "In the trace": entry.traceId && <TraceLink id={entry.traceId} />,
                  Project: entry.project && <a href={href("/context", { project: entry.project })}>{entry.project}</a>,
                  Retention: entry.retention,
                  Tags: entry.tags.length > 0 && <Tags tags={entry.tags} />,
                  "Visible to": entry.visibleTo && <Tags tags={entry.visibleTo} />,
                  Erased: entry.erasedAt && <Ago at={entry.erasedAt} />,
                }}
              />
              {!entry.erasedAt && <Json label="Content" value={entry.content} />}
            </>
          )
        }
      </Loaded>
    </Panel>
  );
}
