import type { FailureData } from "@agent-reach/protocol";

/** What a task waits for a person to answer. Any rule may put one in a record before the gate of questions is asked. */
export interface Question {
  /** The answer to a question is its task's output. An approval lets its task run, or ends it. */
  kind: "question" | "approval";
  text: string;
  /** Who may answer; anybody, if absent. */
  approvers?: readonly string[] | undefined;
  /** Who may not, whatever `approvers` says. */
  barred?: readonly string[] | undefined;
  timeoutMs?: number | undefined;
  /** How the task fails if an approval is refused or times out, in place of `REJECTED`. */
  refusal?: FailureData | undefined;
}
