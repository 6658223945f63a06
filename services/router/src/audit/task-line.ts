import { builtIn, frameBytes } from "@agent-reach/protocol";
import { type AuditLine, AuditLineSchema } from "@agent-reach/protocol/audit";
import { create } from "@bufbuild/protobuf";
import type { Found } from "../history/lookup.ts";
import { attemptsEnded } from "../rules/parking/folding.ts";
import { agentOf, isFinal, type TaskRecord } from "../task/record.ts";
import { boundedJson } from "./line.ts";
import { redact, unknownSecrets } from "./redact.ts";
import type { Secrets } from "./secrets.ts";

export function outcomeOf({ state }: TaskRecord): string {
  return isFinal(state) ? state : "unfinished";
}

/** It is made as it is read, by the marks that the task was given when it was submitted. */
export function taskLine({ task, output }: Found, others: readonly Secrets[]): AuditLine {
  const { record, input, claim } = task;
  const { createdAt, endedAt, error } = record;
  const shown = redact({ input, output, message: error?.message }, record.marks, others);
  // A callback's body is stored as it came: neither its action's marks nor its middleware has seen it.
  if (record.capability === builtIn.callback) shown.output = redact({ output }, undefined, [unknownSecrets]).output;
  return create(AuditLineSchema, {
    id: record.id,
    atMs: BigInt(createdAt),
    kind: "task",
    identity: record.caller,
    tokenId: record.tokenId,
    capability: record.capability,
    outcome: outcomeOf(record),
    reason: error?.reason,
    message: shown.message,
    // Redacting many short values makes a payload several times longer.
    argumentsJson: boundedJson(shown.input ?? "", frameBytes),
    resultJson: boundedJson(shown.output ?? "", frameBytes),
    attempts: attemptsEnded(record) + (claim ? 1 : 0),
    latencyMs: endedAt === undefined ? undefined : BigInt(endedAt - createdAt),
    traceId: record.traceId,
    parentId: record.parentId,
    requester: record.requester,
    agent: agentOf(task),
  });
}
