import type { ReactNode } from "react";
import { Badge } from "../../parts/badge.tsx";
import { money, sentence, whole } from "../../parts/format.ts";
import { legible } from "../../parts/legible.ts";
import { AgentLink, CapabilityLink } from "../../parts/links.tsx";
import { FailureNote, Note } from "../../parts/note.tsx";
import { Facts, Panel } from "../../parts/page.tsx";
import { Took } from "../../parts/times.tsx";
import { href, hrefs } from "../../shell/place.ts";
import { type Line, namesOf, tokensOf } from "./lines.ts";

export function LineDetails({ line: { node } }: { line: Line }): ReactNode {
  const { state, kind, taskId, capability, agent, createdAt, startedAt, endedAt, usage, error, waitingFor } = node;
  const links = taskId && (
    <div className="buttons">
      {kind === "question" && !endedAt && (
        <a className="button" href={href("/inbox", { question: taskId })}>
          Answer it
        </a>
      )}
      <a className="button" href={hrefs.task(taskId)}>
        Open the task
      </a>
    </div>
  );
  return (
    <Panel title={namesOf(node)[0]} aside={links}>
      {error && <FailureNote failure={error} />}
      {waitingFor && (
        <Note tone={waitingFor.reason === "handler" ? "info" : "warn"} title={sentence(waitingFor.message)} />
      )}
      {node.question && !waitingFor && <p className="said">{legible(node.question)}</p>}
      <Facts
        facts={{
          State: <Badge state={state} />,
          Capability: capability && <CapabilityLink name={capability} />,
          Agent: agent && <AgentLink name={agent} />,
          Attempts: node.attempts,
          "Until taken": createdAt && startedAt && <Took from={createdAt} to={startedAt} />,
          [endedAt ? "Took" : "So far"]: createdAt && <Took from={createdAt} to={endedAt} />,
          "Tokens, with all below": usage && whole(tokensOf(node)),
          "Cost, with all below": usage && money(usage.cost),
          Items: node.items,
          [kind === "question" ? "Answered by" : "Approved by"]: node.by,
          Verdict: node.verdict,
          Result: node.taken,
        }}
      />
    </Panel>
  );
}
