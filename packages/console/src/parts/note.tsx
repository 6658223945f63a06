import type { ReactNode } from "react";
import type { Failure } from "../mesh/wire.ts";
import type { Tone } from "./badge.tsx";
import { Icon } from "./icon.tsx";
import { Json } from "./json.tsx";
import { legible } from "./legible.ts";
import { TaskLink } from "./links.tsx";

interface NoteProps {
  tone: Tone;
  title: ReactNode;
  /** A screen reader says it at once. */
  urgent?: boolean;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Note({ tone, title, urgent, actions, children }: NoteProps): ReactNode {
  return (
    <div className={`note ${tone}`} role={urgent ? "alert" : undefined}>
      <Icon name={tone === "bad" ? "alert" : tone} />
      <div className="words">
        <b>{title}</b>
        {children && <div>{children}</div>}
      </div>
      {actions && <div className="buttons">{actions}</div>}
    </div>
  );
}

/** A task's error, and the one at the end of its causes. Those between only pass it on, and the trace has them. */
export function FailureNote({ failure }: { failure: Failure }): ReactNode {
  let first = failure;
  while (first.cause) first = first.cause;
  return (
    <Note tone="bad" title={failure.code ? `${failure.reason} (${failure.code})` : failure.reason}>
      <p className="said">{legible(failure.message)}</p>
      {failure.details !== undefined && <Json label="Details" value={failure.details} />}
      {first !== failure && (
        <p className="said">
          It began{" "}
          {first.taskId && (
            <>
              in the task <TaskLink id={first.taskId} />
            </>
          )}{" "}
          with {first.reason}
          {failure.message.includes(first.message) ? "." : `: ${legible(first.message)}`}
        </p>
      )}
    </Note>
  );
}
