import type { ReactNode } from "react";
import type { Queue, TotalsRow } from "../../mesh/wire.ts";
import { compact, duration, money, none, percent, whole } from "../../parts/format.ts";
import { CapabilityLink } from "../../parts/links.tsx";
import { Empty } from "../../parts/loaded.tsx";
import { Table } from "../../parts/table.tsx";
import { href } from "../../shell/place.ts";
import { Hindrances } from "../capabilities/standing.tsx";
import { failuresOf } from "./measures.ts";

function isTroubled({ row, queue }: { row: TotalsRow | undefined; queue: Queue | undefined }): boolean {
  return (!!row && failuresOf(row) + row.unfound > 0) || (queue?.oldest?.queuedMs ?? 0) > 10_000;
}

/** Each capability that has had work in this time, or has some now. Those with failures or a long wait come first. */
export function Work({ rows, queues }: { rows: TotalsRow[]; queues: Queue[] }): ReactNode {
  const done = new Map(rows.flatMap((row) => (row.capability ? [[row.capability, row]] : [])));
  const standing = new Map(queues.map((queue) => [queue.capability, queue]));
  const busy = queues.filter(({ unfinished }) => unfinished > 0).map(({ capability }) => capability);
  const lines = [...new Set([...done.keys(), ...busy])]
    .sort()
    .map((capability) => ({ capability, row: done.get(capability), queue: standing.get(capability) }))
    .sort((a, b) => Number(isTroubled(b)) - Number(isTroubled(a)));
  if (lines.length === 0) {
    return (
      <Empty title="No work in this time">
        Start an agent and call it, or run <code>reach dev --demo</code> for some to look at.
      </Empty>
    );
  }
  return (
    <Table
      label="Work by capability"
      rows={lines}
      keyOf={({ capability }) => capability}
      columns={[
        {
          title: "Capability",
          cell: ({ capability, queue }) => (
            <>
              <CapabilityLink name={capability} /> {queue && <Hindrances queue={queue} />}
            </>
          ),
        },
        {
          title: "Queued",
          is: "figure",
          cell: ({ capability, queue }) =>
            queue?.queued ? <a href={href("/tasks", { capability, state: "queued" })}>{whole(queue.queued)}</a> : none,
        },
        { title: "Submitted", is: "figure", cell: ({ row }) => row && whole(row.submitted) },
        {
          title: "Failed",
          is: "figure",
          cell: ({ capability, row }) =>
            row && failuresOf(row) > 0 ? (
              <a className="bad" href={href("/tasks", { capability, state: "unsuccessful" })}>
                {percent(failuresOf(row) / (failuresOf(row) + row.succeeded))}
              </a>
            ) : (
              none
            ),
        },
        { title: "Retries", is: "spare figure", cell: ({ row }) => (row?.retries ? whole(row.retries) : none) },
        { title: "Wait p95", is: "spare figure", cell: ({ row }) => duration(row?.waitMs?.p95) },
        { title: "Run p95", is: "spare figure", cell: ({ row }) => duration(row?.runMs?.p95) },
        {
          title: "Tokens",
          is: "spare figure",
          cell({ row }) {
            const tokens = row && row.usage.inputTokens + row.usage.outputTokens;
            return tokens ? compact(tokens) : none;
          },
        },
        { title: "Cost", is: "spare figure", cell: ({ row }) => (row?.usage.cost ? money(row.usage.cost) : none) },
      ]}
    />
  );
}
