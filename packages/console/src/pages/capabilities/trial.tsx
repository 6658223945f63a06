import type { ReactNode } from "react";
import { SchemaForm } from "../../form/schema-form.tsx";
import { path } from "../../mesh/address.ts";
import { useSaid } from "../../mesh/events.ts";
import { post } from "../../mesh/http.ts";
import { useViewer } from "../../mesh/rights.ts";
import type { Offering, Task } from "../../mesh/wire.ts";
import { Badge } from "../../parts/badge.tsx";
import { sentence } from "../../parts/format.ts";
import { Json } from "../../parts/json.tsx";
import { Loaded } from "../../parts/loaded.tsx";
import { FailureNote } from "../../parts/note.tsx";
import { Panel } from "../../parts/page.tsx";
import { Took } from "../../parts/times.tsx";
import { hrefs, hrefWith, usePlace } from "../../shell/place.ts";
import { Progress } from "../tasks/progress.tsx";
import { usePayloads, useTask } from "../tasks/reading.ts";

/** Unless its version is `pinned`, the task goes wherever anybody's would. */
export function Trial({ offering, pinned }: { offering: Offering; pinned: boolean }): ReactNode {
  const { name, version, inputSchema, examples } = offering;
  const { task } = usePlace().query;
  async function send(json: string): Promise<void> {
    const options = encodeURIComponent(JSON.stringify(pinned ? { version } : {}));
    const { id } = await post<Task>(path`/submit/${name}`, json, { "reach-options": options });
    location.replace(hrefWith({ task: id }));
  }
  const lack = useViewer().lacks("call", name);
  return (
    <Panel title="Try it" aside={<small>This runs a real task</small>}>
      <SchemaForm noun="Input" verb="Run" schema={inputSchema} example={examples[0]} lack={lack} send={send} />
      {task && <Result key={task} id={task} />}
    </Panel>
  );
}

function Result({ id }: { id: string }): ReactNode {
  const read = useTask(id);
  const whole = usePayloads(read.data).data;
  const said = useSaid(id);
  return (
    <Loaded read={read}>
      {({ state, createdAt, endedAt, waitingFor, error }) => (
        <div className="stack result">
          <div className="buttons">
            <span role="status">
              <Badge state={state} />
            </span>
            <Took from={createdAt} to={endedAt} />
            <a href={hrefs.task(id)}>Open the task</a>
          </div>
          {waitingFor && <p className="said">{sentence(waitingFor.message)}</p>}
          <Progress said={said} />
          {error && <FailureNote failure={error} />}
          {whole?.state === "succeeded" && <Json label="Output" value={whole.output} />}
        </div>
      )}
    </Loaded>
  );
}
