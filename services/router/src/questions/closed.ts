import { quote, ReachError } from "@agent-reach/protocol";
import type { Reader } from "../ledger/reader.ts";
import { byTimeout, type Closing, openQuestionOf } from "../rules/questions/question.ts";
import { isFinal, maxNamedTasks, type TaskRecord } from "../task/record.ts";

/** What to tell somebody who looks for a question in a task that has none open, or has another. */
export async function notOpen(reader: Reader, record: TaskRecord): Promise<ReachError> {
  const { id, closing, state } = record;
  const open = openQuestionOf(record);
  if (open) {
    const message = `task ${id} now waits for another answer, asked for at ${new Date(open.askedAt).toISOString()}`;
    return new ReachError("VERSION_CONFLICT", `${message}; read that question, and answer it`, { taskId: id });
  }
  const asked = await questionUnder(reader, record);
  if (asked) {
    const message = `task ${id} has no open question of its own, but waits for question ${asked}; use that id`;
    return new ReachError(closing ? "VERSION_CONFLICT" : "NOT_FOUND", message, { taskId: asked });
  }
  if (closing) {
    const message = `question ${id} was closed at ${new Date(closing.at).toISOString()}: ${describe(closing, record)}`;
    return new ReachError("VERSION_CONFLICT", `${message}; see "reach task ${id}"`, { taskId: id });
  }
  const advice = isFinal(state) ? `it ended as ${state}` : `"reach why ${id}" says what it waits for`;
  const message = `task ${id} is not a question, and ${advice}; "reach questions" gives the ids to answer`;
  return new ReachError("NOT_FOUND", message, { taskId: id });
}

/** People have the id of the task that they submitted, and seldom that of its question. */
async function questionUnder(reader: Reader, { awaiting, parkedOn }: TaskRecord): Promise<string | undefined> {
  const awaited = await Promise.all((awaiting ?? parkedOn ?? []).slice(0, maxNamedTasks).map((id) => reader.task(id)));
  return awaited.find((task) => task && openQuestionOf(task.record))?.record.id;
}

function describe({ outcome, by }: Closing, { error }: TaskRecord): string {
  if (by === byTimeout) return `it timed out, and was ${outcome} by default`;
  if (by !== undefined) return `${quote(by)} ${outcome} it`;
  return `it ${outcome === "canceled" ? "was canceled" : "timed out"} (${error?.message})`;
}
