import { shortened } from "@agent-reach/protocol";
import type { Write } from "@agent-reach/store";
import { checkFormat } from "../../format.ts";
import { keys } from "../../keys.ts";
import type { Reader } from "../../ledger/reader.ts";
import { askedFor, gaveUpUnrun, type TaskRecord } from "../../task/record.ts";
import { attemptsEnded } from "../parking/folding.ts";
import { wasRefused } from "../questions/question.ts";

/** What is listed and filtered of a task, kept beside the index so that neither needs history. */
export interface DeadLetter {
  v: number;
  taskId: string;
  capability: string;
  reason: string;
  message: string;
  agent?: string | undefined;
  attempts: number;
  labels?: Readonly<Record<string, string>> | undefined;
  parentId?: string | undefined;
  createdAt: number;
}

const format = 1;
const maxMessageBytes = 512;

/** A child's failure is its parent's to deal with, but only a person can find out an unknown outcome. */
export function isDeadLetter(record: TaskRecord): boolean {
  if (record.state !== "failed" && record.state !== "timed_out") return false;
  if (wasRefused(record) || record.probe) return false;
  return record.error?.reason === "OUTCOME_UNKNOWN" || (!record.parentId && !gaveUpUnrun(record));
}

export function letterOf(record: TaskRecord): DeadLetter {
  const { id, error, attempts, labels, parentId, createdAt } = record;
  return {
    v: format,
    taskId: id,
    capability: askedFor(record),
    reason: error?.reason ?? "",
    message: shortened(error?.message ?? "", maxMessageBytes),
    agent: attempts.at(-1)?.agent,
    attempts: attemptsEnded(record),
    labels,
    parentId,
    createdAt,
  };
}

/** Undefined if the task has none, or it has expired. */
export async function readLetter(reader: Reader, taskId: string): Promise<DeadLetter | undefined> {
  const stored = await reader.record(keys.deadLetter(taskId));
  if (!stored) return undefined;
  const letter = JSON.parse(stored.value) as DeadLetter;
  checkFormat(`the dead letter of task ${taskId}`, letter.v, format);
  return letter;
}

/** The capability of an expired letter is not known; what that leaves among the untold goes with the next alert. */
export function letterRemoval(taskId: string, capability: string | undefined): Write[] {
  const indexes = capability === undefined ? [keys.deadLetters] : [keys.deadLetters, keys.untold(capability)];
  return [
    { op: "delete", keys: [keys.deadLetter(taskId)] },
    ...indexes.map((index): Write => ({ op: "remove", index, members: [taskId] })),
  ];
}
