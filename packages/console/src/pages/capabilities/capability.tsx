import type { ReactNode } from "react";
import { path } from "../../mesh/address.ts";
import { useRead } from "../../mesh/reading.ts";
import { useViewer } from "../../mesh/rights.ts";
import type { ConfigDocument, Offering } from "../../mesh/wire.ts";
import { whole } from "../../parts/format.ts";
import { Json } from "../../parts/json.tsx";
import { legible } from "../../parts/legible.ts";
import { AgentLink } from "../../parts/links.tsx";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { Page, Panel } from "../../parts/page.tsx";
import { PauseButton, PauseNote, pauseOf, usePauses } from "../../parts/pause.tsx";
import { Scroller } from "../../parts/scroller.tsx";
import { Segments } from "../../parts/segments.tsx";
import { Table } from "../../parts/table.tsx";
import { Ago } from "../../parts/times.tsx";
import { href, hrefWith, usePlace } from "../../shell/place.ts";
import { useRegistryLack } from "../agents/fleet.ts";
import { Profiles } from "../agents/profiles.tsx";
import { Alerts, useAlerts } from "../overview/alerts.tsx";
import { Standing } from "./standing.tsx";
import { Trial } from "./trial.tsx";

export function CapabilityPage({ name }: { name: string }): ReactNode {
  const { version } = usePlace().query;
  const lack = useRegistryLack();
  const read = useRead<{ capabilities: Offering[] }>(path`/capabilities/${name}`, {}, { enabled: !lack });
  const alerts = useAlerts().data?.alerts ?? [];
  const offerings = read.data?.capabilities ?? [];
  const asked = offerings.find((one) => one.version === version);
  const shown = asked ?? offerings.find(({ liveInstances }) => liveInstances > 0) ?? offerings[0];
  const actions = (
    <>
      <a className="button" href={href("/tasks", { capability: name })}>
        Its tasks
      </a>
      <a className="button" href={href("/tasks", { capability: name, state: "unsuccessful" })}>
        Its failures
      </a>
      <PauseButton target={{ capability: name }} />
    </>
  );
  return (
    <Page title={name} under={["Capabilities", "/capabilities"]} lead={legible(shown?.description)} actions={actions}>
      <Alerts alerts={alerts.filter(({ capability }) => capability === name)} />
      <PauseNote pause={pauseOf(usePauses(), { capability: name })} />
      <Standing capability={name} />
      <Loaded read={read} lack={lack}>
        {() =>
          shown && (
            <>
              <div className="halves">
                <Trial key={shown.version} offering={shown} pinned={asked !== undefined} />
                <Schemas offering={shown} />
              </div>
              <Offerings offerings={offerings} />
            </>
          )
        }
      </Loaded>
      <Configuration capability={name} />
      {shown && <Profiles of={{ capability: name }} />}
    </Page>
  );
}

function Schemas({ offering }: { offering: Offering }): ReactNode {
  const side = usePlace().query.schema === "output" ? "output" : "input";
  const schema = side === "input" ? offering.inputSchema : offering.outputSchema;
  const choice = (
    <Segments label="Which schema" name="schema" current={side} choices={{ input: "Input", output: "Output" }} />
  );
  return (
    <Panel title={`Schemas of ${offering.version}`} aside={choice}>
      {schema === undefined ? (
        <Empty title={`Any JSON is a valid ${side}`}>
          Give the capability an {side} schema, and the mesh checks each one.
        </Empty>
      ) : (
        <Json label="Schema" value={schema} />
      )}
    </Panel>
  );
}

function Offerings({ offerings }: { offerings: Offering[] }): ReactNode {
  return (
    <Panel title="Who offers it">
      <Table
        label="Who offers it"
        rows={offerings}
        keyOf={({ agent, version }) => `${version}\n${agent}`}
        columns={[
          { title: "Agent", cell: ({ agent }) => <AgentLink name={agent} /> },
          { title: "Version", cell: ({ version }) => <a href={hrefWith({ version })}>{version}</a> },
          { title: "Idempotent", is: "spare", cell: ({ idempotent }) => (idempotent ? "yes" : "no") },
          { title: "Instances", is: "figure", cell: ({ liveInstances }) => whole(liveInstances) },
          {
            title: "Last seen",
            is: "spare",
            cell: ({ liveInstances, lastSeenAt }) => (liveInstances > 0 ? "now" : <Ago at={lastSeenAt} />),
          },
        ]}
      />
    </Panel>
  );
}

function Configuration({ capability }: { capability: string }): ReactNode {
  const lack = useViewer().lacksIn("read", "config");
  const read = useRead<{ documents: ConfigDocument[] }>("/config", {}, { enabled: !lack });
  const own =
    read.data?.documents.filter(({ kind, name }) => name === capability && kind !== "Limit" && kind !== "Probe") ?? [];
  const policy = own.find(({ kind }) => kind === "Policy");
  const yamlOf = ({ kind, yaml }: ConfigDocument): ReactNode => (
    <Scroller label={`${kind}, as YAML`} className="code">
      <pre>{yaml}</pre>
    </Scroller>
  );
  return (
    <>
      <Panel title="Policy">
        <Loaded read={read} lack={lack}>
          {() =>
            policy ? (
              yamlOf(policy)
            ) : (
              <Empty title="It has no policy, so the defaults hold">
                Set limits, a breaker or a strategy with <code>reach apply</code>.
              </Empty>
            )
          }
        </Loaded>
      </Panel>
      {own
        .filter((document) => document !== policy)
        .map((document) => (
          <Panel key={document.kind} title={document.kind}>
            {yamlOf(document)}
          </Panel>
        ))}
    </>
  );
}
