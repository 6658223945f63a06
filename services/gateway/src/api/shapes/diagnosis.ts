import type { Schema } from "../operation.ts";
import {
  boolean,
  choice,
  integer,
  listOf,
  number,
  object,
  payload,
  ref,
  string,
  strings,
  taskState,
  time,
  usage,
} from "../shapes.ts";

const candidate = object(
  { agent: string, version: string, chosen: boolean, excluded: boolean, note: string },
  { instance: string, score: number },
);

export const diagnosisShapes: Readonly<Record<string, Schema>> = {
  Explanation: object(
    { id: string, state: taskState, message: string, nextStep: string, steps: listOf(ref("ExplanationStep")) },
    {
      waitingFor: ref("WaitingFor"),
      blocker: ref("ExplanationStep"),
      deadlock: { ...strings, description: "Each of these tasks waits for the next, and the last for the first." },
      choice: object({ strategy: string, candidates: listOf(candidate), omitted: integer }, { at: time }),
    },
  ),
  ExplanationStep: object(
    {
      id: string,
      capability: string,
      state: taskState,
      depth: { ...integer, description: "The nearest earlier step of a lesser depth waits for this one." },
      repeated: boolean,
      truncated: boolean,
    },
    {
      waitingFor: ref("WaitingFor"),
      error: ref("Error"),
      attempt: object(
        { number: integer, agent: string, instance: string, startedAt: time },
        { host: string, pid: integer, lastEventAt: time, progress: payload },
      ),
    },
  ),
  Trace: object(
    {
      traceId: string,
      tree: listOf(ref("TraceNode")),
      budgets: listOf(ref("BudgetStatus")),
      taskCount: { ...integer, description: "How many tasks were read, with the records that runs keep." },
      truncated: { ...boolean, description: "`limit` left older tasks out, and so their usage." },
    },
    { usage },
  ),
  TraceNode: object(
    {
      kind: choice(
        "task",
        "step",
        "sleep",
        "question",
        "callback",
        "gather",
        "decide",
        "value",
        "forEach",
        "repeat",
        "round",
        "check",
      ),
      state: { anyOf: [taskState, choice("pending", "not_run", "skipped", "fell_back", "compensated")] },
      children: listOf(ref("TraceNode")),
    },
    {
      name: string,
      declared: { ...boolean, description: "It is a step that a workflow's file lists." },
      needs: { ...strings, description: "For such a step: the steps beside it that it waits for." },
      capability: string,
      taskId: string,
      agent: string,
      attempts: integer,
      createdAt: time,
      startedAt: time,
      endedAt: time,
      usage: { ...usage, description: "Its own and that of all below it." },
      budget: ref("BudgetStatus"),
      error: object({ reason: string, message: string }),
      waitingFor: ref("WaitingFor"),
      taken: choice("reused", "cached", "joined"),
      followsOn: boolean,
      items: integer,
      sleepMs: number,
      question: string,
      by: string,
      verdict: string,
    },
  ),
};
