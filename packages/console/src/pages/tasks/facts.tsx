import type { ReactNode } from "react";
import type { Task } from "../../mesh/wire.ts";
import { Tags } from "../../parts/badge.tsx";
import { money, whole } from "../../parts/format.ts";
import { AgentLink, CapabilityLink, EntryLink, TaskLink } from "../../parts/links.tsx";
import { Facts } from "../../parts/page.tsx";
import { Ago, Took } from "../../parts/times.tsx";
import { href } from "../../shell/place.ts";

const linkTo = (id: string | undefined): ReactNode => id && <TaskLink id={id} />;

function pairs(values: Record<string, unknown>): ReactNode {
  const tags = Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  return tags.length > 0 && <Tags tags={tags} />;
}

export function TaskFacts({ task }: { task: Task }): ReactNode {
  const { usage, approval, dependsOn } = task;
  return (
    <Facts
      facts={{
        Capability: <CapabilityLink name={task.capability} />,
        "In place of": task.fallbackFrom && <CapabilityLink name={task.fallbackFrom} />,
        Caller: task.caller,
        Agent: task.agent && <AgentLink name={task.agent} />,
        Submitted: <Ago at={task.createdAt} />,
        [task.endedAt ? "Took" : "So far"]: <Took from={task.createdAt} to={task.endedAt} />,
        Priority: task.priority,
        Delivery: task.delivery.replaceAll("_", " "),
        Tokens: usage && `${whole(usage.inputTokens)} in, ${whole(usage.outputTokens)} out`,
        Cost: usage && money(usage.cost),
        Parent: linkTo(task.parentId),
        "Started by": linkTo(task.startedBy),
        "Retry of": linkTo(task.retryOf),
        "Result from": linkTo(task.cachedFrom ?? task.reusedFrom),
        "Depends on": dependsOn.length > 0 && (
          <span className="names">
            {dependsOn.map((id) => (
              <TaskLink key={id} id={id} />
            ))}
          </span>
        ),
        "Only for": pairs(task.selector),
        Labels: pairs(task.labels),
        Session: task.session,
        "Ordering key": task.orderingKey,
        "Idempotency key": task.idempotencyKey,
        "Request id": task.requestId !== task.id && <code>{task.requestId}</code>,
        Batch: task.batch,
        Project: task.project,
        "Approved by": approval?.by,
        "Given context": task.contextId && <EntryLink id={task.contextId} />,
        Context: <a href={href("/context", { traceId: task.traceId })}>what its trace wrote</a>,
      }}
    />
  );
}
