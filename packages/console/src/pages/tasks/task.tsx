import type { ReactNode } from "react";
import { path } from "../../mesh/address.ts";
import { useSaid } from "../../mesh/events.ts";
import { useRead } from "../../mesh/reading.ts";
import { isUnfinished } from "../../mesh/states.ts";
import type { Explanation, Task } from "../../mesh/wire.ts";
import { Badge } from "../../parts/badge.tsx";
import { Json } from "../../parts/json.tsx";
import { Empty, Loaded } from "../../parts/loaded.tsx";
import { FailureNote } from "../../parts/note.tsx";
import { Page, Panel } from "../../parts/page.tsx";
import { WholeId } from "../../parts/whole-id.tsx";
import { TaskActions } from "./actions.tsx";
import { Attempts } from "./attempts.tsx";
import { TaskFacts } from "./facts.tsx";
import { hasSaid, Progress } from "./progress.tsx";
import { usePayloads, useTask } from "./reading.ts";
import { Candidates, Why } from "./why.tsx";

export function TaskPage({ id }: { id: string }): ReactNode {
  const read = useTask(id);
  const task = read.data;
  return (
    <Page
      title={task?.capability ?? "Task"}
      under={["Tasks", "/tasks"]}
      status={task && <Badge state={task.state} />}
      lead={<WholeId id={id} />}
      actions={task && <TaskActions task={task} />}
    >
      <Loaded read={read}>{(task) => <Details task={task} />}</Loaded>
    </Page>
  );
}

function Details({ task }: { task: Task }): ReactNode {
  const why = useRead<Explanation>(path`/tasks/${task.id}/why`, {}, { live: isUnfinished, exact: true });
  const payloads = usePayloads(task);
  const said = useSaid(task.id);
  return (
    <>
      {isUnfinished(task) && <Loaded read={why}>{(why) => <Why why={why} />}</Loaded>}
      {task.error && <FailureNote failure={task.error} />}
      <div className="panel">
        <TaskFacts task={task} />
      </div>
      {hasSaid(said) && (
        <Panel title="Progress" aside={<small>Of attempt {said.attempt}</small>}>
          <Progress said={said} />
        </Panel>
      )}
      <div className="halves">
        <Panel title="Input">
          <Loaded read={payloads}>{({ input }) => <Json label="Input" value={input} />}</Loaded>
        </Panel>
        <Panel title="Output">
          {task.state === "succeeded" ? (
            <Loaded read={payloads}>{({ output }) => <Json label="Output" value={output} />}</Loaded>
          ) : isUnfinished(task) ? (
            <Empty title="None yet">It appears here when the task succeeds.</Empty>
          ) : (
            <Empty title="None">Only a task that succeeded has one. Retry it once the cause is mended.</Empty>
          )}
        </Panel>
      </div>
      <Attempts task={task} />
      {why.data?.choice && (why.data.choice.at || isUnfinished(task)) && <Candidates choice={why.data.choice} />}
    </>
  );
}
