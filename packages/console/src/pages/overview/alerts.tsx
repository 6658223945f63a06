import type { ReactNode } from "react";
import { type Reading, useRead } from "../../mesh/reading.ts";
import { useViewer } from "../../mesh/rights.ts";
import type { Alert } from "../../mesh/wire.ts";
import { sentence } from "../../parts/format.ts";
import { CapabilityLink } from "../../parts/links.tsx";
import { Note } from "../../parts/note.tsx";
import { Ago } from "../../parts/times.tsx";
import { href, hrefs, unregistered } from "../../shell/place.ts";
import { Folded } from "./folded.tsx";

const kinds = new Map([
  ["failures", { title: "Failing", state: "failed" }],
  ["latency", { title: "Slow", state: undefined }],
  ["backlog", { title: "Backlog", state: "queued" }],
  ["no_agent", { title: "No agent", state: undefined }],
  ["untaken", { title: "Nobody takes it", state: "queued" }],
]);

export function useAlerts(): Reading<{ alerts: Alert[] }> {
  return useRead("/alerts", {}, { enabled: !useViewer().lacksIn("read", "tasks") });
}

export function Alerts({ alerts }: { alerts: Alert[] }): ReactNode {
  return (
    <Folded others="Other open alerts">
      {alerts.toReversed().map((alert) => (
        <AlertNote key={alert.id} alert={alert} />
      ))}
    </Folded>
  );
}

function AlertNote({ alert }: { alert: Alert }): ReactNode {
  const { kind, capability, message, firedAt, taskId } = alert;
  const { title = kind, state } = kinds.get(kind) ?? {};
  const look =
    capability === unregistered ? (
      <a className="button" href={hrefs.capability(capability)}>
        See the refusals
      </a>
    ) : (
      <a className="button" href={taskId ? hrefs.task(taskId) : href("/tasks", { capability, state })}>
        {taskId ? "See a task" : "See its tasks"}
      </a>
    );
  const heading = (
    <>
      {title}: <CapabilityLink name={capability} />{" "}
      <small>
        fired <Ago at={firedAt} />
      </small>
    </>
  );
  return (
    <Note tone="bad" title={heading} actions={look}>
      <p className="said">{sentence(message)}</p>
    </Note>
  );
}
