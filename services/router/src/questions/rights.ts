import { may, mayIn, type Principal, quote, ReachError } from "@agent-reach/protocol";
import { governingCapability } from "../access/task-rights.ts";
import type { TaskRecord } from "../task/record.ts";

/** That of the task which asks, or which would run if it were approved: after a fallback, the fallback. */
function askingCapability(record: TaskRecord): string {
  return record.fallbackFrom ? record.capability : governingCapability(record);
}

export function maySeeQuestion(principal: Principal, record: TaskRecord): boolean {
  return (
    may(principal, "answer", askingCapability(record)) || mayIn(principal, "read", "tasks", governingCapability(record))
  );
}

export function seesEveryQuestion(principal: Principal): boolean {
  return mayIn(principal, "read", "tasks") || principal.grant?.rights.answer?.includes("*") === true;
}

export function demandQuestion(principal: Principal, record: TaskRecord, act: "read" | "answer"): void {
  const capability = askingCapability(record);
  const visible = maySeeQuestion(principal, record);
  if (act === "read" ? visible : may(principal, "answer", capability)) return;
  throw new ReachError(
    "PERMISSION_DENIED",
    `${quote(principal.identity)} may not ${act} question ${record.id}, which needs the right "answer" on ` +
      `${visible ? quote(capability) : "the capability that asks"}; use a token that was made with --answer for it`,
    { taskId: record.id },
  );
}
