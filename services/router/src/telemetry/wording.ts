// Which error messages a span may show where payloads are not asked for. Whatever is not allowed here is withheld.
import { bridgeAgent, builtIn, type FailureData, orchestratorAgent, type Reason } from "@agent-reach/protocol";
import type { Lookup } from "../history/lookup.ts";
import type { TaskRecord } from "../task/record.ts";

/** The router words these from names and numbers alone, and no agent can report one. */
const verdicts: ReadonlySet<string> = new Set<Reason>([
  "UNKNOWN_CAPABILITY",
  "NO_AGENT",
  "QUEUE_FULL",
  "AGENT_LOST",
  "TIMED_OUT",
  "CANCELED",
  "DEPENDENCY_FAILED",
  "CIRCUIT_OPEN",
  "HOP_LIMIT",
  "LOOP_DETECTED",
  "DEADLOCK",
  "BUDGET_EXCEEDED",
]);
/** These may carry the words of whichever agent had the task. `REJECTED` may quote an approver or a vote. */
const agentsWords: ReadonlySet<string> = new Set<Reason>([
  "HANDLER_FAILED",
  "NOT_FOUND",
  "TOO_LARGE",
  "UNAVAILABLE",
  "OUTCOME_UNKNOWN",
  "PERMISSION_DENIED",
]);

/** An error or one of its causes, and the task in which it arose, if that is known. */
interface Link {
  error: FailureData;
  record: TaskRecord | undefined;
}

/** For an error that has no cause. */
export function messageWithoutPayloads(record: TaskRecord, error: FailureData): string {
  return wordingOf(record.id, [{ error, record }]);
}

export async function readMessageWithoutPayloads(lookup: Lookup, own: TaskRecord, top: FailureData): Promise<string> {
  const chain: Link[] = [{ error: top, record: own }];
  let record: TaskRecord | undefined = own;
  for (let error = top.cause; error; error = error.cause) {
    if (error.taskId) {
      // A handler can name a task that does not exist.
      record = (await lookup.find(error.taskId).catch(() => undefined))?.task.record;
      // A long chain has lost its end, and with it whose words these are.
      if (record?.error?.cause && !error.cause) record = undefined;
    }
    chain.push({ error, record });
  }
  return wordingOf(own.id, chain);
}

/** A message may repeat its cause's, so one that is withheld takes all those above it along. */
function wordingOf(taskId: string, chain: readonly Link[]): string {
  const verdict = chain.findIndex(isVerdict);
  const repeated = verdict < 0 ? chain : chain.slice(0, verdict);
  const withheld = repeated.findLastIndex((link) => !isShowable(link));
  const { reason, code, message, cause } = (chain[Math.max(withheld, 0)] as Link).error;
  if (withheld < 0) return message;
  const pointer = `${reason}${code ? ` (${code})` : ""}; its message may quote a payload, so see "reach task ${taskId}"`;
  return cause?.taskId ? `${pointer}. Its cause: ${cause.message}` : pointer;
}

/** A question that times out is quoted. */
function isVerdict({ error, record }: Link): boolean {
  if (error.reason === "TIMED_OUT") return record !== undefined && record.capability !== builtIn.ask;
  return verdicts.has(error.reason);
}

function isShowable({ error: { reason }, record }: Link): boolean {
  // One that shared a run has the error of a task that another agent may have had.
  if (!record || record.cachedFrom) return false;
  const agent = record.attempts.at(-1)?.agent;
  return agentsWords.has(reason) && agent !== undefined && agent !== orchestratorAgent && agent !== bridgeAgent;
}
