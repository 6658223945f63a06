import type { ReactNode } from "react";
import type { Failure } from "../mesh/wire.ts";
import type { Tone } from "./badge.tsx";
import { Icon } from "./icon.tsx";
import { Json } from "./json.tsx";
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

/** A task's error, and each child's that caused it. */
export function FailureNote({ failure }: { failure: Failure }): ReactNode {
  const causes: Failure[] = [];
  for (let { cause } = failure; cause; cause = cause.cause) causes.push(cause);
  return (
    <Note tone="bad" title={failure.code ? `${failure.reason} (${failure.code})` : failure.reason}>
      <p className="said">{failure.message}</p>
      {failure.details !== undefined && <Json label="Details" value={failure.details} />}
      {causes.map(({ reason, message, taskId }) => (
        <p key={`${taskId} ${reason}`} className="said">
          Caused by {taskId ? <TaskLink id={taskId} /> : "an error"}: {reason}: {message}
        </p>
      ))}
    </Note>
  );
}
