import { isPacked, toPayload, webhookCapability, writeDelivery } from "@agent-reach/protocol";
import { TaskSpecSchema } from "@agent-reach/protocol/task";
import { create } from "@bufbuild/protobuf";
import type { Chore } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { liftHold } from "../../ledger/task-timers.ts";
import { derivedId } from "../../task/digest.ts";
import { heritageOf } from "../../task/heritage.ts";
import { askedFor, type TaskRecord } from "../../task/record.ts";
import { withMember } from "../../task/wrap.ts";
import { errorJson, followUp, readHeld } from "../on-complete/follow-up.ts";
import { unreported } from "./rule.ts";

/** Below the 100 kB at which common web frameworks refuse a body, which no retry would mend. */
const maxOutputBytes = 64 * 1024;

/** Submits the delivery of a final task's outcome, once. */
export const submitDelivery: Chore = async (parts, id) => {
  const { scope } = parts;
  const { record, output } = (await readHeld(parts, id, unreported)) ?? {};
  if (record?.webhook) {
    const body = bodyOf(scope.namespace, record, output);
    const spec = create(TaskSpecSchema, {
      // Receivers drop repeats by it, and callers choose tasks' ids, which can be used again.
      id: derivedId(unreported, scope.namespace, id, String(record.createdAt)),
      capability: webhookCapability,
      input: toPayload(writeDelivery(record.webhook, body)),
      maxAttempts: scope.limits.webhookAttempts,
      backoffMs: BigInt(scope.limits.webhookBackoffMs),
      noFallback: true,
    });
    await followUp(parts, record, spec, {
      ticket: { index: keys.unreported, member: id },
      reports: id,
      // A spent budget is one of the things that it is there to report.
      heritage: { ...heritageOf(record), budgets: undefined, fences: undefined },
      mandate: { tokenId: record.tokenId, onBehalfOf: record.onBehalfOf },
    });
  }
  await liftHold(parts, id, unreported);
};

function bodyOf(namespace: string, record: TaskRecord, output = "null"): string {
  const { id, state, caller, labels = {}, error, retryOf, endedAt } = record;
  const facts = { id, namespace, capability: askedFor(record), state, caller, labels, retryOf };
  const event = { type: `task.${state}`, timestamp: new Date(endedAt as number).toISOString() };
  const data = error
    ? withMember(facts, "error", errorJson(error))
    : isPacked(output) || Buffer.byteLength(output) > maxOutputBytes
      ? withMember(facts, "outputOmitted", "true")
      : withMember(facts, "output", output);
  return withMember(event, "data", data);
}
