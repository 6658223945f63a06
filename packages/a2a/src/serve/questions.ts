// A task is `input-required` only for a client that may answer its question. For any other, it is still working.
import { matchesAny, pause, ReachError } from "@agent-reach/protocol";
import type { Question, QuestionFilter, TaskInfo } from "@agent-reach/sdk";
import type { Visit } from "./visit.ts";

const firstLookMs = 25;
const slowestLookMs = 1000;
/** What a handler emitted just before it asked travels apart from the question, and is given this long to come first. */
const catchUpMs = 50;

/** Whether the token may answer anything at all. To ask the routers would put a refusal in the audit log. */
export async function mayAnswer(visit: Visit): Promise<boolean> {
  const { rights } = await visit.who();
  return !rights || Boolean(rights.answer?.length);
}

/** Oldest first. */
export async function answerable(visit: Visit, filter: QuestionFilter): Promise<Question[]> {
  if (!(await mayAnswer(visit))) return [];
  const { identity, rights } = await visit.who();
  const found: Question[] = [];
  let page: string | undefined;
  do {
    const listed = await visit.mesh.questions({ ...filter, kind: "question", approver: identity, limit: 1000, page });
    found.push(...listed.questions.filter(({ capability }) => !rights || matchesAny(rights.answer, capability)));
    page = listed.next;
  } while (page);
  return found;
}

/** Of the questions in a task's trace, its own; or any of its chain, while it is the root and waits for the tasks below it. */
export function questionOf(info: TaskInfo, inTrace: readonly Question[]): Question | undefined {
  if (info.endedAt) return undefined;
  const waits = info.state === "suspended" || (info.state === "waiting" && info.attempts.length > 0);
  return (
    inTrace.find(({ taskId }) => taskId === info.id) ??
    (waits ? inTrace.find(({ originId }) => originId === info.id) : undefined)
  );
}

/** The question that the task waits on now, however old `info` is. */
export async function openQuestion(visit: Visit, info: TaskInfo): Promise<Question | undefined> {
  const inTrace = info.endedAt ? [] : await answerable(visit, { traceId: info.traceId });
  if (inTrace.length === 0) return undefined;
  return inTrace.find(({ taskId }) => taskId === info.id) ?? questionOf(await visit.task(info.id), inTrace);
}

/** A question is no event of the task that asks it, so it is looked for: soon at first, and then each second. */
export async function* questionChanges(
  visit: Visit,
  info: TaskInfo,
  known: Question | undefined,
  signal: AbortSignal,
): AsyncGenerator<{ type: "question"; question: Question | undefined }, void> {
  let lastId = known?.id;
  for (let waitMs = firstLookMs; ; waitMs = Math.min(1.5 * waitMs, slowestLookMs)) {
    await pause(waitMs, signal);
    if (signal.aborted) return;
    try {
      const question = await openQuestion(visit, info);
      if (question?.id === lastId) continue;
      if (question) await pause(catchUpMs, signal);
      [lastId, waitMs] = [question?.id, firstLookMs];
      yield { type: "question", question };
    } catch (error) {
      if (!(error instanceof ReachError && error.retryable)) throw error;
    }
  }
}
