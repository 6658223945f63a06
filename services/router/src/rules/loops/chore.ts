import { hasReason, ReachError, toFailure } from "@agent-reach/protocol";
import { TaskSpecSchema } from "@agent-reach/protocol/task";
import { create } from "@bufbuild/protobuf";
import { auditRefusedArbiter } from "../../audit/refused-task.ts";
import type { Chore } from "../../chores.ts";
import { keys } from "../../keys.ts";
import { timerRemoval } from "../../task/change.ts";
import { heritageOf } from "../../task/heritage.ts";
import { wrapPayload } from "../../task/wrap.ts";
import { arbiterIdOf, arbitration, unsettledBy } from "./arbiter.ts";

/** Submits a runaway's arbiter, once. A refusal that will pass is tried again; any other fails the runaway. */
export const callArbiter: Chore = async ({ scope, reader, submitter, ledger, committer }, id) => {
  const [task, called] = await Promise.all([reader.task(id), reader.task(arbiterIdOf(id))]);
  const runaway = task?.record.runaway;
  const input = task && (await reader.input(task.record));
  if (called || !runaway || input === undefined) {
    await committer.commit({ guards: [], writes: [timerRemoval(arbitration, id)] });
    return;
  }
  const { record } = task;
  const { reason, message } = runaway.error;
  const path = heritageOf(record).chain.map((link) => ({ ...link, caught: undefined }));
  const spec = create(TaskSpecSchema, {
    id: arbiterIdOf(id),
    capability: runaway.arbiter,
    contextId: record.contextId,
    input: wrapPayload({ reason, message, capability: record.capability, path }, "input", input),
  });
  // The runaway's ending removes this timer, so no arbiter is stored after it.
  const ticket = { index: keys.timers, member: `${arbitration}:${id}` };
  try {
    await submitter.submit(
      spec,
      { namespace: scope.namespace, identity: record.caller },
      { ticket, arbitrates: record, mandate: record },
    );
  } catch (error) {
    if (hasReason(error, "VERSION_CONFLICT") || hasReason(error, "IDEMPOTENCY_CONFLICT")) return;
    if (!(error instanceof ReachError) || error.retryable) throw error;
    const refusal = toFailure(error);
    const { result } = await ledger.apply(id, { type: "amended", amend: () => unsettledBy(runaway, refusal) });
    // Several replicas may run this at once.
    if (result === "changed") auditRefusedArbiter(scope, record, refusal);
  }
};
