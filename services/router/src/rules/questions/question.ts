import type { FailureData } from "@agent-reach/protocol";
import type { TaskRecord } from "../../task/record.ts";

/** What a task waits for a person to answer. Any rule may put one in a record before the gate of questions is asked. */
export interface Question {
  /** The answer to a question is its task's output. An approval lets its task run, or ends it. */
  kind: "question" | "approval";
  /** Records must stay small, so of a handler's question this is the start, and its task's input has the whole. */
  text: string;
  /** Who may answer; anybody, if absent. */
  approvers?: readonly string[] | undefined;
  /** Who may not, whatever `approvers` says. */
  barred?: readonly string[] | undefined;
  timeoutMs?: number | undefined;
  /** What the timeout of an approval counts as. */
  default?: "approve" | "reject" | undefined;
  /** How the task fails if an approval is refused or times out, in place of `REJECTED` and `TIMED_OUT`. */
  refusal?: FailureData | undefined;
  /** The capability whose policy asks for the approval, if a policy's `approval` does. */
  policyOf?: string | undefined;
  /** Set by the gate of questions. From then until it is closed, it is listed and can be answered. */
  askedAt?: number | undefined;
}

export type OpenQuestion = Question & { askedAt: number };

/** How a task's latest question was closed, for whoever comes late to it. */
export interface Closing {
  outcome: "answered" | "approved" | "refused" | "timed_out" | "canceled";
  /** Absent unless there was an answer, be it the default. */
  by?: string | undefined;
  at: number;
  /** Of the request that brought the answer. */
  requestId?: string | undefined;
}

/** Who gives a default answer. Nobody can answer under this name. */
export const byTimeout = "reach.timeout";

export function openQuestionOf({ question }: TaskRecord): OpenQuestion | undefined {
  return question?.askedAt === undefined ? undefined : (question as OpenQuestion);
}

export function deadlineOf({ askedAt, timeoutMs }: OpenQuestion): number | undefined {
  return timeoutMs === undefined ? undefined : askedAt + timeoutMs;
}

/** The task that a question is about: the one whose handler asks, or else the one that waits. */
export function subjectOf(record: TaskRecord, { kind }: Question): { taskId: string; capability: string } {
  const asker = kind === "question" ? record.chain?.at(-1) : undefined;
  return { taskId: asker?.id ?? record.id, capability: asker?.capability ?? record.capability };
}

/** Whether it ended because its approval was refused. */
export function wasRefused({ closing }: TaskRecord): boolean {
  return closing?.outcome === "refused";
}
