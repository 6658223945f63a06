import type { ReactNode } from "react";
import { useRead } from "../../mesh/reading.ts";
import type { Profile } from "../../mesh/wire.ts";
import { Badge } from "../../parts/badge.tsx";
import { duration, money, none, percent, whole } from "../../parts/format.ts";
import { AgentLink, CapabilityLink } from "../../parts/links.tsx";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Panel } from "../../parts/page.tsx";
import { type Column, Table } from "../../parts/table.tsx";
import { hrefs } from "../../shell/place.ts";
import { useRegistryLack } from "./fleet.ts";

const figures: Column<Profile>[] = [
  { title: "Agent's version", is: "spare", cell: ({ agentVersion }) => agentVersion },
  { title: "Attempts", is: "spare figure", cell: ({ attempts }) => whole(attempts) },
  { title: "Success", is: "figure", cell: ({ successRate }) => percent(successRate) },
  { title: "Mean time", is: "figure", cell: ({ latencyMs }) => duration(latencyMs) },
  { title: "Mean cost", is: "spare figure", cell: ({ cost }) => (cost ? money(cost) : none) },
  { title: "Feedback", is: "spare figure", cell: ({ feedback }) => feedback?.toFixed(2) },
  {
    title: "Probes",
    is: "spare",
    cell({ verified, probes }) {
      const failed = probes.find(({ passed }) => !passed);
      if (!failed) return verified ? <Badge state="verified" /> : none;
      return (
        <a href={hrefs.task(failed.taskId)} title={failed.message}>
          {failed.probe} failed
        </a>
      );
    },
  },
];

export function Profiles({ of }: { of: { agent: string } | { capability: string } }): ReactNode {
  const lack = useRegistryLack();
  const read = useRead<{ profiles: Profile[] }>("/profiles", of, { enabled: !lack });
  const first: Column<Profile> =
    "agent" in of
      ? { title: "Capability", cell: ({ capability }) => <CapabilityLink name={capability} /> }
      : { title: "Agent", cell: ({ agent }) => <AgentLink name={agent} /> };
  return (
    <Panel title="Profiles" aside={<small>Recent work counts most</small>}>
      <Loaded read={read} lack={lack}>
        {({ profiles }) =>
          profiles.length === 0 ? (
            <Empty title="Nothing is known yet">A profile begins a few seconds after the first task ends.</Empty>
          ) : (
            <Table
              label="Profiles"
              rows={profiles}
              keyOf={({ agent, agentVersion, capability }) => [agent, agentVersion, capability].join("\n")}
              columns={[first, ...figures]}
            />
          )
        }
      </Loaded>
    </Panel>
  );
}
