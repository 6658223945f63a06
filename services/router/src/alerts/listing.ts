import { mayIn, otherName, type Principal } from "@agent-reach/protocol";
import { type Alert, AlertSchema } from "@agent-reach/protocol/monitor";
import { create } from "@bufbuild/protobuf";
import type { Reader } from "../ledger/reader.ts";
import { alertIdOf, readWatches } from "./stored.ts";

/** The open alerts of the capabilities whose tasks the principal may read, oldest first. */
export async function listAlerts({ reader }: { reader: Reader }, principal: Principal): Promise<{ alerts: Alert[] }> {
  const alerts: Alert[] = [];
  for (const [capability, { watches }] of await readWatches(reader)) {
    // The message of `otherName` may name any capability.
    if (!mayIn(principal, "read", "tasks", capability === otherName ? undefined : capability)) continue;
    for (const [kind, { open }] of Object.entries(watches)) {
      if (!open) continue;
      const { firedAt, value, threshold, message, nextStep, taskId = "" } = open;
      const id = alertIdOf(principal.namespace, capability, kind, open);
      alerts.push(
        create(AlertSchema, {
          id,
          kind,
          capability,
          firedAtMs: BigInt(firedAt),
          value,
          threshold,
          message,
          nextStep,
          taskId,
        }),
      );
    }
  }
  return { alerts: alerts.sort((a, b) => Number(a.firedAtMs - b.firedAtMs)) };
}
