import { quote, ReachError } from "@agent-reach/protocol";
import { byTimeout, type Closing } from "../rules/questions/question.ts";
import { isFinal, type TaskRecord } from "../task/record.ts";

/** What to tell somebody who looks for a question in a task that has none open. */
export function notOpen(record: TaskRecord): ReachError {
  const { id, closing, state } = record;
  if (closing) {
    const message = `question ${id} was closed at ${new Date(closing.at).toISOString()}: ${describe(closing, record)}`;
    return new ReachError("VERSION_CONFLICT", `${message}; see "reach task ${id}"`, { taskId: id });
  }
  const advice = isFinal(state) ? `it ended as ${state}` : `"reach why ${id}" says what it waits for`;
  const message = `task ${id} is not a question, and ${advice}; "reach questions" gives the ids to answer`;
  return new ReachError("NOT_FOUND", message, { taskId: id });
}

function describe({ outcome, by }: Closing, { error }: TaskRecord): string {
  if (by === byTimeout) return `it timed out, and was ${outcome} by default`;
  if (by !== undefined) return `${quote(by)} ${outcome} it`;
  return `it ${outcome === "canceled" ? "was canceled" : "timed out"} (${error?.message})`;
}
