import { type ReactNode, useState } from "react";
import { SchemaForm } from "../../form/schema-form.tsx";
import { path, queryText } from "../../mesh/address.ts";
import { post } from "../../mesh/http.ts";
import { type Lack, useViewer } from "../../mesh/rights.ts";
import type { Question } from "../../mesh/wire.ts";
import { Act, type Done } from "../../parts/act.tsx";
import { Tags } from "../../parts/badge.tsx";
import { Field } from "../../parts/fields.tsx";
import { Json, JsonLine } from "../../parts/json.tsx";
import { legible } from "../../parts/legible.ts";
import { CapabilityLink, EntryLink, TaskLink } from "../../parts/links.tsx";
import { Note } from "../../parts/note.tsx";
import { Facts } from "../../parts/page.tsx";
import { Ago } from "../../parts/times.tsx";
import { toast } from "../../parts/toasts.tsx";
import { href, hrefs } from "../../shell/place.ts";

interface CardProps {
  question: Question;
  /** It is from a list, which leaves a large input out. */
  listed: boolean;
  /** It keeps its size, and takes no answer. */
  closed: boolean;
}

export function QuestionCard({ question, listed, closed }: CardProps): ReactNode {
  const { kind, text, capability, taskId, approvers, barred, deadline, schema } = question;
  const viewer = useViewer();
  const lack = viewer.lacks("answer", capability);
  const isOwn = barred.includes(viewer.identity);
  const isUnseen = listed && kind === "approval" && question.input === undefined;
  return (
    <article className="panel question" inert={closed}>
      <div>
        <small>
          {kind === "approval" ? "Approval" : "Question"}
          {closed && <b>: no longer open</b>}
        </small>
        <h2 className="said">{legible(text)}</h2>
      </div>
      <Facts
        facts={{
          From: question.agent,
          Capability: <CapabilityLink name={capability} />,
          Task: <TaskLink id={taskId} />,
          "Requested by": question.requester,
          Asked: <Ago at={question.askedAt} />,
          Deadline: deadline && <Ago at={deadline} />,
          "It then counts as": question.default !== undefined && <JsonLine value={question.default} />,
          Context: question.contextId && <EntryLink id={question.contextId} />,
          "May answer": approvers && <Tags tags={approvers} />,
        }}
      />
      {question.input !== undefined && kind === "approval" && (
        <Json label={`The input of task ${taskId}`} value={question.input} />
      )}
      {isUnseen ? (
        <p>
          Its input is too large for this list.{" "}
          <a href={href("/inbox", { question: question.id })}>Read it, and answer</a>
        </p>
      ) : isOwn || (approvers && !approvers.includes(viewer.identity)) ? (
        <Note
          tone="plain"
          title={isOwn ? "You asked for this work, so another must answer" : "It is for others to answer"}
        >
          You are <bdi>{viewer.identity}</bdi>. The button with that name, in the menu, changes who you are.
        </Note>
      ) : kind === "approval" ? (
        <Approval question={question} lack={lack} />
      ) : (
        <SchemaForm
          noun="Your answer"
          verb="Answer"
          schema={schema ?? { type: "string" }}
          lack={lack}
          send={async (json) => {
            // An answer cannot be taken back, and a slip of the finger must not give an empty one.
            if (json === '""' && !schema) throw new Error("the answer is empty; type one");
            toast({ tone: "good", ...(await answer(question, json, "Answered")) });
          }}
        />
      )}
    </article>
  );
}

function Approval({ question, lack }: { question: Question; lack: Lack }): ReactNode {
  const [reason, setReason] = useState("");
  const verdict = (approved: boolean) => (): Promise<Done> =>
    answer(
      question,
      JSON.stringify({ approved, reason: reason.trim() || undefined }),
      approved ? "Approved" : "Rejected",
    );
  return (
    <div className="stack">
      <Field
        label={
          <>
            Reason <small>optional</small>
          </>
        }
      >
        {(field) => <input {...field} value={reason} onChange={({ target }) => setReason(target.value)} />}
      </Field>
      <div className="buttons">
        <Act label="Approve" lack={lack} primary run={verdict(true)} />
        <Act label="Reject" lack={lack} run={verdict(false)} />
      </div>
    </div>
  );
}

/** A task's approvals share an id, so `askedAt` says which of them was on the screen. */
async function answer({ id, taskId, askedAt }: Question, json: string, title: string): Promise<Done> {
  const route = path`/questions/${id}/answer` + queryText({ askedAt });
  const { asksAgain } = await post<{ asksAgain: boolean }>(route, json);
  return {
    title: asksAgain ? `${title}; it now needs another approval` : title,
    more: <a href={hrefs.task(taskId)}>Follow the task</a>,
  };
}
