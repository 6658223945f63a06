import type { ReactNode } from "react";
import { useRead } from "../../mesh/reading.ts";
import { useViewer } from "../../mesh/rights.ts";
import type { Queue } from "../../mesh/wire.ts";
import { Badge } from "../../parts/badge.tsx";
import { duration, plural, whole } from "../../parts/format.ts";
import { Load } from "../../parts/load.tsx";
import { Loaded } from "../../parts/loaded.tsx";
import { Facts } from "../../parts/page.tsx";
import { Ago } from "../../parts/times.tsx";
import { href, hrefs } from "../../shell/place.ts";

/** What keeps a capability's work from starting, if anything. */
export function Hindrances({ queue: { paused, instances, breaker } }: { queue: Queue }): ReactNode {
  return (
    <>
      {paused && <Badge state="paused" />} {instances === 0 && <Badge state="no agent" />}{" "}
      {breaker && breaker.state !== "closed" && <Badge state="breaker open" />}
    </>
  );
}

export function Standing({ capability }: { capability: string }): ReactNode {
  const lack = useViewer().lacksIn("read", "tasks", capability);
  const read = useRead<{ queues: Queue[] }>("/queues", { capability }, { enabled: !lack });
  if (lack || read.data?.queues.length === 0) return null;
  return (
    <div className="panel">
      <Loaded read={read}>{({ queues: [queue] }) => queue && <QueueFacts queue={queue} />}</Loaded>
    </div>
  );
}

function QueueFacts({ queue }: { queue: Queue }): ReactNode {
  const { capability, instances, busySlots, slots, queued, unfinished, oldest, breaker } = queue;
  const count = (tasks: number, state: string): ReactNode =>
    tasks > 0 ? <a href={href("/tasks", { capability, state })}>{whole(tasks)}</a> : 0;
  return (
    <Facts
      facts={{
        "Live instances": instances > 0 ? whole(instances) : <Badge state="no agent" />,
        "Their slots in use": instances > 0 && <Load used={busySlots} of={slots} />,
        Unfinished: count(unfinished, "unfinished"),
        Queued: count(queued, "queued"),
        "Longest queued": oldest && <a href={hrefs.task(oldest.taskId)}>{duration(oldest.queuedMs)}</a>,
        Breaker: breaker ? <Breaker breaker={breaker} /> : <span className="muted">none is set</span>,
      }}
    />
  );
}

function Breaker({
  breaker: { state, trialAt, trippedInstances },
}: {
  breaker: NonNullable<Queue["breaker"]>;
}): ReactNode {
  return (
    <>
      <Badge state={state} />{" "}
      {trialAt && (
        <small>
          next trial <Ago at={trialAt} />
        </small>
      )}{" "}
      {trippedInstances.length > 0 && <small>open for {plural(trippedInstances.length, "instance")}</small>}
    </>
  );
}
