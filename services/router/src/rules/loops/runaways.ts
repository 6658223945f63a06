import type { LoopPolicy } from "@agent-reach/config/policies";
import type { FailureData } from "@agent-reach/protocol";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import type { Change } from "../../task/change.ts";
import { failure } from "../../task/failures.ts";
import { strandOf } from "../../telemetry/tracing.ts";
import type { Rule } from "../rule.ts";

/** What a task keeps that the hop limit or the loop guard has caught. With neither `ask` nor `arbiter`, it failed. */
export interface Runaway extends Pick<LoopPolicy, "ask" | "arbiter"> {
  error: FailureData;
  approved?: true | undefined;
}

const format = 1;

export function isRunawayError(
  error: FailureData | undefined,
): error is FailureData & { reason: "LOOP_DETECTED" | "HOP_LIMIT" } {
  return error?.reason === "LOOP_DETECTED" || error?.reason === "HOP_LIMIT";
}

/** For an admit rule: fails the task, or notes for the gates to whom its policy sends it. */
export function catchRunaway(change: Change, reason: "LOOP_DETECTED" | "HOP_LIMIT", message: string): void {
  const { record } = change;
  if (record.runaway || change.foregone) return;
  const error = failure(reason, message, false);
  // Below an arbiter, or after a refusal, another referral would be the same loop, one level up.
  const referred = record.chain?.some(({ caught }) => caught === "arbitrated" || caught === "stopped");
  const { ask, arbiter } = (!referred && change.policy?.loops) || {};
  record.runaway = arbiter ? { error, arbiter } : { error, ask };
  if (!ask && !arbiter) change.foregone = { state: "failed", error };
}

/** Puts a runaway to a person if its policy says so, and leaves word of one that fails where its root can find it. */
export const runaways: Rule = {
  gate({ record, policy }) {
    const { runaway } = record;
    if (!runaway?.ask || runaway.approved) return undefined;
    if (record.approval) {
      record.runaway = { ...runaway, approved: true };
      // Those who may let a loop go on are not those who approve the work itself.
      if (policy?.approval) record.approval = undefined;
      return undefined;
    }
    const { error, ask } = runaway;
    record.question ??= { kind: "approval", text: `Let this chain go on? ${error.message}`, ...ask, refusal: error };
    return undefined;
  },

  settleTask({ record, writes, world }) {
    const { id, runaway, error } = record;
    if (!runaway || !isRunawayError(error)) return;
    const value = JSON.stringify({ v: format, taskId: id });
    writes.push({
      op: "put",
      key: keys.runaway(strandOf(record)),
      version: 1,
      value,
      ttlMs: world.limits.historyRetentionMs,
    });
  },
};

/** The id of the task that was last stopped in a strand. */
export function parseRunaway(strand: string, text: string): string {
  const { v, taskId } = JSON.parse(text) as { v: number; taskId: string };
  checkFormat(`the runaway of strand ${strand}`, v, format);
  return taskId;
}
