import type { ReactNode } from "react";
import type { Alert } from "../../mesh/wire.ts";
import { sentence } from "../../parts/format.ts";
import { CapabilityLink } from "../../parts/links.tsx";
import { Note } from "../../parts/note.tsx";
import { Ago } from "../../parts/times.tsx";
import { href, hrefs } from "../../shell/place.ts";

const kinds = new Map([
  ["failures", { title: "Failing", state: "failed" }],
  ["latency", { title: "Slow", state: undefined }],
  ["backlog", { title: "Backlog", state: "queued" }],
  ["no_agent", { title: "No agent", state: undefined }],
  ["untaken", { title: "Nobody takes it", state: "queued" }],
]);
const maxUnfolded = 3;

export function Alerts({ alerts }: { alerts: Alert[] }): ReactNode {
  const notes = alerts.map((alert) => <AlertNote key={alert.id} alert={alert} />);
  return (
    <>
      {notes.slice(0, maxUnfolded)}
      {notes.length > maxUnfolded && (
        <details>
          <summary>Other open alerts: {notes.length - maxUnfolded}</summary>
          <div className="stack">{notes.slice(maxUnfolded)}</div>
        </details>
      )}
    </>
  );
}

function AlertNote({ alert }: { alert: Alert }): ReactNode {
  const { kind, capability, message, firedAt, taskId } = alert;
  const { title = kind, state } = kinds.get(kind) ?? {};
  const look = (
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
