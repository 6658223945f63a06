// What a child's key tells of it. A run's keys are those that the orchestrator's `run/keys.ts` makes.
import { bridgeAgent, builtIn, doCapability, orchestratorAgent } from "@agent-reach/protocol";
import { agentOf, type Task, type TaskRecord } from "../task/record.ts";
import type { Tracing } from "./tracing.ts";

/** What the SDKs record of a `gather` or a `decide`. */
const pollRecord = /\/~(panel|closed|ballots|record)$/;
/** Left for a step that failed with no task to show it. */
const failureMark = /^[^~].*\/~failed$/s;
/** An item's index, a round, a generation, the hash of a key that was cut, and a mark. */
const varying = /[[#@]\d*\]?|~[\da-f]{32}|\/~failed$/g;
/** The words before any index or id. */
const leadingWords = /^\p{L}[\p{L}\p{M}]*(?:[ _.-]\p{L}[\p{L}\p{M}]*)*(?![\p{L}\p{M}\p{N}])/u;

export function partOf(parent: Task): Tracing["partOf"] {
  const agent = agentOf(parent);
  if (agent === bridgeAgent) return "action";
  if (agent !== orchestratorAgent) return undefined;
  return parent.record.capability === doCapability ? "plan" : "workflow";
}

export function marksFailure({ capability, key = "", tracing }: TaskRecord): boolean {
  return capability === builtIn.step && tracing?.partOf !== undefined && failureMark.test(key);
}

/** The reason that such a mark has as its result. */
export function markedReason(output = ""): string {
  return /"reason":"(\w+)"/.exec(output)?.[1] ?? "HANDLER_FAILED";
}

/** Whether it is a record that the mesh keeps for itself. Nothing nests under one. */
export function isOwnRecord(record: TaskRecord): boolean {
  if (record.capability !== builtIn.step) return false;
  return record.tracing?.partOf ? !marksFailure(record) : pollRecord.test(record.key ?? "");
}

/** Backends index spans by name, so it has nothing that varies from run to run, as the ids of a plan's steps do. */
export function stepNameOf({ capability, key, tracing }: TaskRecord): string | undefined {
  if (key === undefined) return undefined;
  if (tracing?.partOf === "workflow") return key.replace(varying, "").replaceAll("/~", " ");
  return capability === builtIn.step && !tracing?.partOf ? leadingWords.exec(key)?.[0] : undefined;
}
