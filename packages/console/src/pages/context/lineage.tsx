import { type ReactNode, useMemo } from "react";
import { path } from "../../mesh/address.ts";
import { useRead } from "../../mesh/reading.ts";
import type { Entry } from "../../mesh/wire.ts";
import { plural, shortId, whole } from "../../parts/format.ts";
import { Graph } from "../../parts/graph.tsx";
import { legible } from "../../parts/legible.ts";
import { Loaded } from "../../parts/loaded.tsx";
import { Page, Panel } from "../../parts/page.tsx";
import { Segments } from "../../parts/segments.tsx";
import { WholeId } from "../../parts/whole-id.tsx";
import { hrefWith, usePlace } from "../../shell/place.ts";
import { EntryDetails, maxTitleLength } from "./entry-details.tsx";
import { nearest } from "./nearest.ts";

const maxDrawn = 100;
/** The time that a layout takes grows quickly with them. */
const maxParentsDrawn = 6;

export function LineagePage({ id }: { id: string }): ReactNode {
  const { at = id, way } = usePlace().query;
  const down = way === "down";
  const chain = useRead<{ entries: Entry[] }>(path`/context/${id}/chain`, { content: false }, { live: false });
  const heirs = useRead<{ entries: Entry[] }>(path`/context/${id}/descendants`, { content: false }, { enabled: down });
  const own = chain.data?.entries.find((entry) => entry.id === id);
  const choices = { up: "What it builds on", down: "What builds on it" };
  return (
    <Page title={own ? titleOf(own) : "Entry"} under={["Context", "/context"]} lead={<WholeId id={id} />}>
      <Loaded read={chain}>
        {({ entries }) => (
          <div className="halves">
            <Panel
              title="Lineage"
              aside={<Segments label="Which way" name="way" current={down ? "down" : "up"} choices={choices} />}
            >
              {down ? (
                <Loaded read={heirs}>
                  {({ entries }) => <Lineage entries={[own as Entry, ...entries]} id={id} at={at} />}
                </Loaded>
              ) : (
                <Lineage entries={entries} id={id} at={at} />
              )}
            </Panel>
            <EntryDetails id={at} isSubject={at === id} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function titleOf({ id, hidden, erasedAt, summary: given }: Entry): string {
  const summary = legible(given);
  if (hidden || erasedAt) return hidden ? "Hidden from you" : "Erased";
  return summary.length > maxTitleLength ? `${summary.slice(0, maxTitleLength)}…` : summary.trim() || shortId(id);
}

function Lineage({ entries, id, at }: { entries: Entry[]; id: string; at: string }): ReactNode {
  const drawn = useMemo(() => nearest(entries, id, maxDrawn), [entries, id]);
  const nodes = drawn.map((entry) => ({
    id: entry.id,
    title: titleOf(entry),
    href: hrefWith({ at: entry.id }),
    current: entry.id === at,
    tone: entry.hidden || entry.erasedAt ? ("plain" as const) : undefined,
    body: <small>{entry.hidden ? shortId(entry.id) : `${entry.type} by ${entry.author}`}</small>,
  }));
  const all = drawn.flatMap((entry) => entry.parents.map((from, place) => ({ from, to: entry.id, place })));
  const edges = all.length > 3 * maxDrawn ? all.filter(({ place }) => place < maxParentsDrawn) : all;
  return (
    <>
      <Graph
        label="The lineage, oldest first"
        direction="TB"
        size={{ width: 220, height: 54 }}
        nodes={nodes}
        edges={edges}
      />
      <small>
        {drawn.length < entries.length
          ? `The nearest ${maxDrawn} of ${whole(entries.length)} entries. To go further, open the lineage of one at the edge.`
          : `${plural(entries.length, "entry", "entries")}. Choose one to read it.`}{" "}
        {edges.length < all.length && `Of each entry's parents, the first ${maxParentsDrawn} have an arrow.`}
      </small>
    </>
  );
}
