import type { ReactNode } from "react";
import { hasFailed } from "../../mesh/states.ts";
import { sentence } from "../../parts/format.ts";
import { legible } from "../../parts/legible.ts";
import { Note } from "../../parts/note.tsx";
import { hrefs } from "../../shell/place.ts";
import { type Line, namesOf } from "./lines.ts";

/** The step, the agent and the cause, before anything that must be scrolled past. */
export function Cause({ culprit: { node } }: { culprit: Line }): ReactNode {
  const { state, agent, taskId, error, waitingFor } = node;
  const failed = hasFailed(node);
  const [name, what] = namesOf(node);
  const open = taskId && (
    <a className="button" href={hrefs.task(taskId)}>
      {failed ? "See its attempts" : "See why"}
    </a>
  );
  const title = (
    <>
      <bdi>{name}</bdi> {what && <bdi>({what})</bdi>} {failed ? state.replace("_", " ") : `is ${state}`}
      {agent && (
        <>
          {" "}
          on <bdi>{agent}</bdi>
        </>
      )}
    </>
  );
  return (
    <Note tone={failed ? "bad" : waitingFor?.reason === "handler" ? "info" : "warn"} title={title} actions={open}>
      <span className="clamp">{error ? legible(error.message) : waitingFor && sentence(waitingFor.message)}</span>
    </Note>
  );
}
