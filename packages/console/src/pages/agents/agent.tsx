import type { ReactNode } from "react";
import { path } from "../../mesh/address.ts";
import { post } from "../../mesh/http.ts";
import { useViewer } from "../../mesh/rights.ts";
import type { Instance } from "../../mesh/wire.ts";
import { Act, type Done } from "../../parts/act.tsx";
import { Badge, Tags } from "../../parts/badge.tsx";
import { percent, whole } from "../../parts/format.ts";
import { InstanceId } from "../../parts/instance-id.tsx";
import { legible } from "../../parts/legible.ts";
import { Load } from "../../parts/load.tsx";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Facts, Page, Panel } from "../../parts/page.tsx";
import { PauseButton, PauseNote, pauseOf, usePauses } from "../../parts/pause.tsx";
import { Table } from "../../parts/table.tsx";
import { Ago } from "../../parts/times.tsx";
import { href } from "../../shell/place.ts";
import { Capabilities } from "./agents.tsx";
import { agentsOf, useInstances, useRegistryLack } from "./fleet.ts";
import { Profiles } from "./profiles.tsx";

export function AgentPage({ name }: { name: string }): ReactNode {
  const instances = useInstances(name);
  const [agent] = agentsOf(instances.data?.agents ?? []);
  const actions = (
    <>
      <a className="button" href={href("/tasks", { agent: name })}>
        Its tasks
      </a>
      <PauseButton target={{ agent: name }} />
    </>
  );
  return (
    <Page
      title={name}
      under={["Agents", "/agents"]}
      status={agent && <Badge state={agent.status} />}
      lead={legible(agent?.description)}
      actions={actions}
    >
      <PauseNote pause={pauseOf(usePauses(), { agent: name })} />
      {agent && (
        <div className="panel">
          <Facts
            facts={{
              "Live instances": whole(agent.live),
              "Slots in use": <Load used={agent.active} of={agent.slots} />,
              Versions: <Tags tags={agent.versions} />,
              Tags: agent.tags.length > 0 && <Tags tags={agent.tags} />,
              Capabilities: <Capabilities names={agent.capabilities} max={50} />,
            }}
          />
        </div>
      )}
      <Panel title="Instances">
        <Loaded read={instances} lack={useRegistryLack()}>
          {({ agents }) => <Instances instances={agents} />}
        </Loaded>
      </Panel>
      <Profiles of={{ agent: name }} />
    </Page>
  );
}

function Instances({ instances }: { instances: Instance[] }): ReactNode {
  if (instances.length === 0) {
    return <Empty title="No instance is attached, or was lately">Start the agent's program, or check the name.</Empty>;
  }
  return (
    <Table
      label="Instances"
      rows={instances}
      keyOf={({ id }) => id}
      columns={[
        { title: "Instance", cell: ({ id }) => <InstanceId id={id} /> },
        { title: "Status", cell: ({ status }) => <Badge state={status} /> },
        { title: "Version", is: "spare", cell: ({ version }) => version },
        {
          title: "Slots in use",
          is: "spare",
          cell: ({ active, concurrency }) => <Load used={active} of={concurrency} />,
        },
        { title: "CPU", is: "spare figure", cell: ({ vitals }) => percent(vitals?.cpu) },
        { title: "Memory", is: "spare figure", cell: ({ vitals }) => percent(vitals?.memory) },
        { title: "Process", is: "spare", cell: ({ host, pid }) => (host ? `${pid} on ${host}` : undefined) },
        { title: "Attached", is: "spare", cell: ({ attachedAt }) => <Ago at={attachedAt} /> },
        { title: "Actions", is: "actions", cell: (instance) => <Drain instance={instance} /> },
      ]}
    />
  );
}

function Drain({ instance: { id, name, status } }: { instance: Instance }): ReactNode {
  const lack = useViewer().lacksIn("admin", "agents", name);
  if (status === "draining" || status === "gone") return null;
  async function run(): Promise<Done> {
    await post(path`/instances/${id}/drain`);
    return { title: `The instance of ${name} is draining` };
  }
  const consequence =
    "It finishes what it has, takes nothing more and leaves. To bring it back, start its process again." +
    (name.startsWith("reach.")
      ? " It is one of the mesh's own: with no other instance, its workflows or actions wait until then."
      : "");
  return <Act label="Drain" lack={lack} confirm={[`Drain this instance of ${name}?`, consequence]} run={run} />;
}
