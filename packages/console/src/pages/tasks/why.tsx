import type { ReactNode } from "react";
import type { Explanation } from "../../mesh/wire.ts";
import { Badge } from "../../parts/badge.tsx";
import { sentence, whole } from "../../parts/format.ts";
import { InstanceId } from "../../parts/instance-id.tsx";
import { legible } from "../../parts/legible.ts";
import { AgentLink } from "../../parts/links.tsx";
import { Note } from "../../parts/note.tsx";
import { Panel } from "../../parts/page.tsx";
import { Table } from "../../parts/table.tsx";
import { Ago } from "../../parts/times.tsx";
import { href, hrefs } from "../../shell/place.ts";

type Step = Explanation["steps"][number];

const forPeople = ["question", "approval"];
const aboutAgents = ["agent", "slot", "paused", "breaker", "rate_limit", "concurrency_limit"];

export function Why({ why: { message, nextStep, blocker, deadlock, steps } }: { why: Explanation }): ReactNode {
  // The chain below names the task that holds it up, which the whole message does by its id.
  const headline = blocker?.waitingFor?.message ?? message;
  const isForPeople = forPeople.includes(blocker?.waitingFor?.reason ?? "");
  const isAtWork = blocker?.waitingFor?.reason === "handler";
  return (
    <Panel title={isAtWork ? "What it is doing" : "Why it waits"}>
      <Note
        tone={deadlock ? "bad" : isAtWork ? "info" : "warn"}
        title={sentence(headline)}
        actions={blocker && <Remedy blocker={blocker} />}
      >
        {blocker && blocker.depth > 0 && !isForPeople && (
          <p>
            That is of <a href={hrefs.task(blocker.id)}>{blocker.capability || blocker.id}</a>, which this task waits
            for.
          </p>
        )}
        {blocker?.attempt && (
          <p>
            The attempt began <Ago at={blocker.attempt.startedAt} />.
          </p>
        )}
        {nextStep && !isForPeople && <p className="muted">{sentence(nextStep)}</p>}
      </Note>
      {steps.length > 1 && (
        <ol className="chain">
          {steps
            .filter(({ repeated }) => !repeated)
            .map(({ id, capability, state, depth, waitingFor, error, truncated }) => (
              <li key={id} style={{ marginInlineStart: `${Math.min(depth, 8) * 1.25}rem` }}>
                <a href={hrefs.task(id)}>{capability || id}</a> <Badge state={state} />{" "}
                <span className={id === blocker?.id ? undefined : "muted"}>
                  {legible(error?.message ?? waitingFor?.message)}
                  {truncated && " (more than are shown)"}
                </span>
              </li>
            ))}
        </ol>
      )}
    </Panel>
  );
}

/** Leads to where the wait can be ended. */
function Remedy({ blocker: { id, capability, waitingFor } }: { blocker: Step }): ReactNode {
  const reason = waitingFor?.reason ?? "";
  const [title, to] = forPeople.includes(reason)
    ? ["Answer it", href("/inbox", { question: id })]
    : aboutAgents.includes(reason)
      ? ["Open the capability", hrefs.capability(capability)]
      : [];
  return (
    to && (
      <a className="button" href={to}>
        {title}
      </a>
    )
  );
}

export function Candidates({ choice }: { choice: NonNullable<Explanation["choice"]> }): ReactNode {
  const { strategy, at, candidates, omitted } = choice;
  if (candidates.length === 0) return null;
  const aside = `By ${strategy.replaceAll("_", " ")}${omitted > 0 ? `; ${whole(omitted)} more are not shown` : ""}`;
  return (
    <Panel title={at ? "How its agent was chosen" : "Who could take it"} aside={<small>{aside}</small>}>
      <Table
        label="Candidates"
        rows={candidates}
        keyOf={({ instance, agent, version }) => instance ?? `${agent}\n${version}`}
        columns={[
          { title: "Agent", cell: ({ agent }) => <AgentLink name={agent} /> },
          { title: "Version", is: "spare", cell: ({ version }) => version },
          {
            title: "Instance",
            is: "spare",
            cell: ({ instance }) => instance && <InstanceId id={instance} />,
          },
          {
            title: "Score",
            is: "spare figure",
            cell: ({ score }) => (score === undefined ? undefined : Number(score.toPrecision(3))),
          },
          {
            title: "Note",
            is: "prose",
            cell: ({ chosen, note }) => [chosen && "chosen", note].filter(Boolean).join("; "),
          },
        ]}
      />
    </Panel>
  );
}
