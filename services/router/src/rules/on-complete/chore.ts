import { type PayloadData, toPayload } from "@agent-reach/protocol";
import { TaskSpecSchema } from "@agent-reach/protocol/task";
import { create } from "@bufbuild/protobuf";
import type { Chore } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { liftHold } from "../../ledger/task-timers.ts";
import { derivedId } from "../../task/digest.ts";
import { heritageBeside } from "../../task/heritage.ts";
import { askedFor, type TaskRecord } from "../../task/record.ts";
import { withMember, wrapPayload } from "../../task/wrap.ts";
import { errorJson, followUp, readHeld } from "./follow-up.ts";
import { uncalled } from "./rule.ts";

/** Submits a final task's `onComplete`, once. */
export const callOnComplete: Chore = async (parts, id) => {
  const held = await readHeld(parts, id, uncalled);
  if (held) {
    const { record, output } = held;
    const input = outcomePayload(record, output);
    const spec = create(TaskSpecSchema, { id: derivedId(uncalled, id), capability: record.onComplete, input });
    const sequel = { ticket: { index: keys.uncalled, member: id }, heritage: heritageBeside(record), mandate: record };
    await followUp(parts, record, spec, sequel);
  }
  await liftHold(parts, id, uncalled);
};

function outcomePayload(record: TaskRecord, output: string | undefined): PayloadData {
  const { id, state, labels = {}, error } = record;
  const facts = { id, capability: askedFor(record), state, labels };
  if (error) return toPayload(withMember(facts, "error", errorJson(error)));
  return wrapPayload(facts, "output", output ?? "null");
}
