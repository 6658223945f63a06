import type { ReactNode } from "react";
import { path } from "../../mesh/address.ts";
import { post } from "../../mesh/http.ts";
import { useViewer } from "../../mesh/rights.ts";
import { isUnfinished } from "../../mesh/states.ts";
import type { Task } from "../../mesh/wire.ts";
import { Act, type Done } from "../../parts/act.tsx";
import { hrefs } from "../../shell/place.ts";

/** Before a task runs again whose effect may have happened. */
export const mayRepeatEffect =
  "Nobody knows whether it had its effect. Look its request id up at the target first, or the effect may happen twice.";

export function TaskActions({ task }: { task: Task }): ReactNode {
  const { id, caller, capability, fallbackFrom = capability, state, traceId, error } = task;
  const viewer = useViewer();
  const lack = caller === viewer.identity ? undefined : viewer.lacksIn("admin", "tasks", fallbackFrom);

  async function cancel(): Promise<Done> {
    const { state } = await post<Pick<Task, "state">>(path`/tasks/${id}/cancel`);
    return { title: state === "canceled" ? "The task is canceled" : `The task had ended first: ${state}` };
  }

  async function retry(): Promise<Done> {
    location.assign(hrefs.task((await post<Task>(path`/tasks/${id}/retry`)).id));
    return { title: "It runs again, as this new task" };
  }

  const warning =
    state === "succeeded"
      ? "It has succeeded, so all that it did is done a second time."
      : error?.reason === "OUTCOME_UNKNOWN" && mayRepeatEffect;
  return (
    <>
      <a className="button" href={hrefs.trace(traceId, { at: id })}>
        Its trace
      </a>
      {isUnfinished(task) ? (
        <Act
          key="cancel"
          label="Cancel task"
          lack={lack}
          confirm={["Cancel this task?", "Its unfinished children are canceled too. What has been done is not undone."]}
          run={cancel}
        />
      ) : (
        <Act
          key="retry"
          label="Retry"
          lack={lack ?? viewer.lacks("call", fallbackFrom)}
          confirm={warning ? ["Run this task again?", warning] : undefined}
          primary={!warning}
          run={retry}
        />
      )}
    </>
  );
}
