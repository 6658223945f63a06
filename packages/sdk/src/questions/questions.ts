import type { JsonSchema } from "../registry/capabilities.ts";

/** A handler's question, or a task that is held until somebody approves it. */
export interface Question {
  /** What `answer` takes. It is a task's id too, so `why` and `task` take it. */
  id: string;
  kind: "question" | "approval";
  text: string;
  /** The task whose handler asks, or the task that is held; and its capability. */
  taskId: string;
  capability: string;
  /** Its name within that task, if the handler gave it one. */
  key?: string | undefined;
  /** The agent that asks, or the caller of the task that is held. */
  agent: string;
  /** Who asked for the first task of the chain. */
  requester: string;
  /** The id of that task. Several chains may share a trace. */
  originId: string;
  traceId: string;
  labels: Record<string, string>;
  /** The context entry that it carries. */
  contextId?: string | undefined;
  /** What an answer must fit. */
  schema?: JsonSchema | undefined;
  /** Who may answer; anybody, if absent. */
  approvers?: string[] | undefined;
  /** Who may not, since the request is their own. */
  barred: string[];
  askedAt: Date;
  deadline?: Date | undefined;
  /** What the deadline counts as. Without it, the task then fails. */
  default?: unknown;
  /** Of the task that is held. A list leaves out one that travels by reference, which `question(id)` fetches. */
  input?: unknown;
}

/** All that is given must match. */
export interface QuestionFilter {
  kind?: Question["kind"] | undefined;
  capability?: string | undefined;
  agent?: string | undefined;
  /** Only those that this identity may answer. */
  approver?: string | undefined;
  traceId?: string | undefined;
  labels?: Readonly<Record<string, string>> | undefined;
  /** 50 by default; at most 1,000. */
  limit?: number | undefined;
  /** The `next` of the page before. */
  page?: string | undefined;
}

export interface QuestionPage {
  /** Oldest first. */
  questions: Question[];
  /** Absent on the last page. */
  next?: string | undefined;
  /** The open questions of the namespace, whatever the filter. Absent for a token that may not read them all. */
  total?: number | undefined;
}

export interface AnswerOptions {
  /**
   * That of the question which was read. A task's approvals share its id, so without this an answer goes to whichever
   * is open. With it, any other stays open.
   */
  askedAt?: Date | undefined;
}

/** An answer as the mesh has recorded it. */
export interface AnswerReceipt {
  by: string;
  at: Date;
  /** For an approval: whether it was given. */
  approved?: boolean | undefined;
  /** The task was approved, and now needs another approval. */
  asksAgain: boolean;
}

export interface Questions {
  /** A page of the questions that wait for a person. */
  questions(filter?: QuestionFilter): Promise<QuestionPage>;

  /** An open question. It fails with `VERSION_CONFLICT`, saying what happened, if that is closed. */
  question(id: string): Promise<Question>;

  /**
   * Answers as this connection's `identity`. An approval takes `true`, `false` or `{ approved, reason }`.
   * After `INVALID_INPUT` or `PERMISSION_DENIED` the question is still open. The same answer can be sent again.
   */
  answer(id: string, value: unknown, options?: AnswerOptions): Promise<AnswerReceipt>;
}
