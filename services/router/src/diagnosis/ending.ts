import { doCapability, type FailureData, orchestratorAgent, quote, type Reason } from "@agent-reach/protocol";
import { cycleIn } from "../rules/deadlocks/verdict.ts";
import { attemptsEnded } from "../rules/parking/folding.ts";
import { wasRefused } from "../rules/questions/question.ts";
import type { TaskRecord } from "../task/record.ts";

/** Each leads up to "run it again". */
const remedies: Partial<Record<Reason, string>> = {
  HANDLER_FAILED: "put right what its handler failed on; then",
  TIMED_OUT: "see whether its handler hangs, or needs a longer timeout; then",
  AGENT_LOST: "see why its agent's process went; then",
  NO_AGENT: "start an agent that matches; then",
  CIRCUIT_OPEN: "wait for the breaker to close; then",
  REJECTED: "start an agent that will not decline it; then",
  INVALID_OUTPUT: "make the handler's output fit its schema; then",
  OUTCOME_UNKNOWN: "check at its target whether it took effect; only if it did not,",
  DEADLOCK: "take a link out of the cycle; then",
  BUDGET_EXCEEDED: 'a retry renews its own budget, and "reach batch budget" raises a batch\'s; then',
  CANCELED: "if it is still wanted,",
};

/** How a final task ended, and what to do about it. */
export function explainEnding(record: TaskRecord): { message: string; nextStep: string } {
  const { id, state, error, attempts, cachedFrom, fallbackFrom, endedAt = 0 } = record;
  const last = attempts.at(-1);
  const details = [
    `at ${new Date(endedAt).toISOString()}`,
    last && !last.next && `in attempt ${attemptsEnded(record)} on ${quote(last.agent)} (instance ${last.instance})`,
    cachedFrom && `with the result of task ${cachedFrom}`,
    fallbackFrom && `through the fallback of ${quote(fallbackFrom)}, whose breaker was open`,
  ].filter(Boolean);
  const ending = `it ${state === "canceled" ? "was canceled" : state.replace("_", " ")} ${details.join(", ")}`;
  if (!error) return { message: ending, nextStep: `"reach task ${id}" shows its output` };
  const origin = error.reason === "DEPENDENCY_FAILED" ? error.cause?.taskId : undefined;
  const reason = cycleIn(error) ? "DEADLOCK" : ranOutOfBudget(error) ? "BUDGET_EXCEEDED" : (error.reason as Reason);
  const message = `${ending}: ${error.reason}: ${error.message}`;
  const hadNoPlan = record.capability === doCapability && !/^(STEP|CHECK)_FAILED$/.test(error.code ?? "");
  if (reason === "HANDLER_FAILED" && last?.agent === orchestratorAgent && !hadNoPlan)
    return { message, nextStep: adviceOnRun(id) };
  const remedy = origin
    ? `see "reach why ${origin}", and retry the tasks that it depends on; then`
    : wasRefused(record)
      ? "if the approver would now agree,"
      : (remedies[reason] ?? `see "reach task ${id}"; then`);
  return { message, nextStep: `${remedy} run it again with "reach retry ${id}"` };
}

function ranOutOfBudget({ reason, cause }: FailureData): boolean {
  return reason === "BUDGET_EXCEEDED" || (cause !== undefined && ranOutOfBudget(cause));
}

function adviceOnRun(id: string): string {
  const resume = `"reach retry ${id}" goes on from there, on the version of the workflow that it began with`;
  const afresh = "add --from-start to use the latest version, or to do again what had succeeded";
  return `"reach trace ${id}" shows the step that failed, and ${resume}; ${afresh}`;
}
