import { isBuiltIn } from "@agent-reach/protocol";
import type { Change } from "../task/change.ts";
import { isFinal } from "../task/record.ts";

/** The reason of a wait for an instance to take the task. */
const inQueue = "queue";

/**
 * A record forgets why it waited, so that of an exported task keeps its latest wait until a change ends it. A claim
 * does not touch the record, so the wait in a queue is closed only with the attempt that followed it.
 */
export function noteWait({ record, effects, world }: Change): void {
  // A sleep or a question is nothing but a wait.
  if (!record.tracing?.exported || isBuiltIn(record.capability)) return;
  const { wait } = record.tracing;
  const reason = isFinal(record.state) ? undefined : (record.wait?.reason ?? inQueue);
  const attempt = effects.some(({ type }) => type === "attempted") ? record.attempts.at(-1) : undefined;
  if (!attempt && reason === wait?.reason) return;
  if (wait) effects.push({ type: "waited", wait, until: attempt?.startedAt ?? world.now });
  const since = attempt?.endedAt ?? (wait ? world.now : record.createdAt);
  const next = reason === undefined ? undefined : { number: (wait?.number ?? 0) + 1, reason, since };
  record.tracing = { ...record.tracing, wait: next };
}
