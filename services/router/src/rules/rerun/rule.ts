import { withFences } from "@agent-reach/protocol";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import type { Rule } from "../rule.ts";

const format = 1;

/**
 * A final task that is run again keeps its fences, and its request id, so that an outside system can still drop the repeat.
 * One that did not succeed points to the new task, for its dependents to follow when they are run again.
 */
export const rerun: Rule = {
  admit({ record, writes, world }, { retryOf }) {
    if (!retryOf) return;
    record.retryOf = retryOf.id;
    // A child that takes over from an earlier one has been given its own.
    if (!record.parentId) {
      record.allow = retryOf.allow;
      record.fences = withFences(retryOf.fences, record.fences);
    }
    record.requestId = retryOf.requestId ?? retryOf.id;
    if (retryOf.state === "succeeded") return;
    const value = JSON.stringify({ v: format, taskId: record.id });
    writes.push({
      op: "put",
      key: keys.successor(retryOf.id),
      version: 1,
      value,
      ttlMs: world.limits.historyRetentionMs,
    });
  },
};

export function parseSuccessor(id: string, text: string): string {
  const { v, taskId } = JSON.parse(text) as { v: number; taskId: string };
  checkFormat(`the rerun of task ${id}`, v, format);
  return taskId;
}
