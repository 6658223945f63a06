// The ways in which an open question is closed, and what each does to its task.
import { type FailureData, quote } from "@agent-reach/protocol";
import { keys } from "../../keys.ts";
import type { Change } from "../../task/change.ts";
import type { Conclusion } from "../../task/event.ts";
import { failure } from "../../task/failures.ts";
import { tellOfClosing } from "./news.ts";
import { byTimeout, type Closing, type OpenQuestion } from "./question.ts";
import type { AskRequest } from "./request.ts";

export interface Answerer {
  by: string;
  requestId?: string | undefined;
}

export interface Verdict {
  approved: boolean;
  reason?: string | undefined;
}

export function close(change: Change, question: OpenQuestion, how: Omit<Closing, "at">, valueJson?: string): void {
  const { record, world } = change;
  record.question = undefined;
  record.closing = { ...how, at: world.now };
  change.unlistFrom(keys.questions);
  change.unlistFrom(keys.questionsIn(record.traceId));
  tellOfClosing(change, question, record.closing, valueJson);
}

/** The value comes last, so that a reader can take it as the text that it is. */
export function outputOf(by: string, at: number, valueJson: string): string {
  return `{"by":${JSON.stringify(by)},"at":"${new Date(at).toISOString()}","value":${valueJson}}`;
}

export function giveAnswer(change: Change, question: OpenQuestion, who: Answerer, valueJson: string): Conclusion {
  close(change, question, { outcome: "answered", ...who }, valueJson);
  return { state: "succeeded", output: outputOf(who.by, change.world.now, valueJson) };
}

/** Gives undefined if the task may go on. */
export function giveVerdict(
  change: Change,
  question: OpenQuestion,
  who: Answerer,
  verdict: Verdict,
): Conclusion | undefined {
  const { record, world } = change;
  const { by } = who;
  const { approved, reason } = verdict;
  close(change, question, { outcome: approved ? "approved" : "refused", ...who }, JSON.stringify(verdict));
  if (approved) {
    record.approval = { by, at: world.now, policyOf: question.policyOf };
    return undefined;
  }
  const message =
    by === byTimeout
      ? `nobody approved ${quote(record.capability)} within ${question.timeoutMs} ms, which counts as a refusal`
      : `${quote(by)} refused to approve ${quote(record.capability)}${reason ? `: ${reason}` : ""}`;
  const detailsJson = JSON.stringify({ by, at: new Date(world.now), reason });
  return { state: "failed", error: refusalOf(question, { ...failure("REJECTED", message, false), detailsJson }) };
}

/** Gives undefined if the task may go on. */
export function timeOut(change: Change, question: OpenQuestion): Conclusion | undefined {
  const who = { by: byTimeout };
  if (question.default) return giveVerdict(change, question, who, { approved: question.default === "approve" });
  const input = question.kind === "question" ? change.readInput() : undefined;
  const defaultJson = input && (JSON.parse(input) as AskRequest).defaultJson;
  if (defaultJson) return giveAnswer(change, question, who, defaultJson.trim());
  close(change, question, { outcome: "timed_out" });
  const what =
    question.kind === "question" ? `answered ${quote(question.text)}` : `approved ${quote(change.record.capability)}`;
  const error = failure("TIMED_OUT", `nobody ${what} within ${question.timeoutMs} ms`, true);
  return { state: question.refusal ? "failed" : "timed_out", error: refusalOf(question, error) };
}

function refusalOf({ refusal }: OpenQuestion, own: FailureData): FailureData {
  return refusal ? { ...refusal, cause: own } : own;
}
