// The keys of a run's children. Changing how one is made would make the runs in flight start their steps twice.
// The SDK reads them back, in tracing/run-layout.ts.

import { createHash } from "node:crypto";
import { cutText } from "@agent-reach/protocol";

/** Leaves room, within the 256 bytes of a key, for a generation and a suffix. */
const maxPathBytes = 200;
const hashLength = 32;

/** The state of a step that has no task of its own to show it. */
export type Mark = "skipped" | "failed" | "done";

export const keys = {
  definition: "~workflow",
  output: "~output",
  plan: "~plan",
  goal: "~goal",
  /** These two have the task's id, so that a retry of a request that got no plan asks the model anew. */
  brief: (taskId: string): string => `~brief/${taskId}`,
  reply: (taskId: string, round: number): string => `~reply/${round}/${taskId}`,
  journal: (entry: number): string => `~journal/${entry}`,
  step: (round: string, id: string): string => bounded(`${round}${id}`),
  item: (step: string, index: number): string => bounded(`${step}[${index}]`),
  /** What the keys of a round's steps begin with. */
  round: (repeat: string, round: number): string => `${repeat}#${round}/`,
  generation: (key: string, generation: number): string => `${key}@${generation}`,
  request: (key: string): string => `${key}/~request`,
  fallback: (key: string): string => `${key}/~fallback`,
  undo: (key: string): string => `${key}/~undo`,
  /** Tells `reach trace` how many items a step has, which those that were started cannot. */
  items: (step: string, count: number): string => `${step}/~items/${count}`,
  mark: (key: string, mark: Mark): string => `${key}/~${mark}`,
};

/** What is done again after its compensation must not be taken for a duplicate of what was undone. */
export function idempotencyKeyAt(key: string, given: string): string {
  const generations = key.match(/@\d+/g);
  return generations ? bounded(given + generations.join("")) : given;
}

function bounded(path: string): string {
  if (path.length * 3 <= maxPathBytes || Buffer.byteLength(path) <= maxPathBytes) return path;
  const start = cutText(path, maxPathBytes - hashLength - 1);
  return `${start}~${createHash("sha256").update(path).digest("hex").slice(0, hashLength)}`;
}
