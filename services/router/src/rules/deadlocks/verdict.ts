// Which task of a knot fails, and what it is told.
import { type FailureData, maxErrorBytes, quote, shortened } from "@agent-reach/protocol";
import { failure } from "../../task/failures.ts";
import type { Task, TaskRecord } from "../../task/record.ts";
import { cycleThrough } from "./graph.ts";
import type { TaskLink } from "./links.ts";
import type { Knot } from "./search.ts";

/** The `details` of a `DEADLOCK`. Each task waits for the next, and the last for the first, which is the one that failed. */
interface Details {
  cycle: { taskId: string; capability: string; link: TaskLink["kind"] }[];
  /** Of the whole cycle, of which `cycle` may be only the start. */
  length: number;
}

/** Keeps the message and the details within what an error may hold. */
const maxNamedHops = 12;

const remedies: Record<TaskLink["kind"], (record: TaskRecord) => string | undefined> = {
  wait: () => undefined,
  dependency: ({ id }) => `take the link out of the dependsOn of task ${id}`,
  order: ({ orderingKey = "" }) => `do not wait for a later task on ${quote(orderingKey)} while holding that key`,
  shared_run: ({ capability }) => `do not have cached calls of ${quote(capability)} wait for each other`,
  arbiter: () => undefined,
  concurrency_limit: ({ capability }) =>
    `raise the concurrency in the policy of ${quote(capability)}, or give the awaited work another capability`,
};

/** The one that loses least: a task that has not started, and else the youngest. */
export function victimOf({ graph, tasks }: Knot): Task {
  const started = ({ record, claim }: Task): number => Number(claim !== undefined || record.attempts.length > 0);
  const members = [...graph.keys()].map((id) => tasks.get(id) as Task);
  return members.sort((a, b) => started(a) - started(b) || b.record.createdAt - a.record.createdAt)[0] as Task;
}

export function deadlockError({ graph, tasks }: Knot, victimId: string): FailureData {
  const cycle = cycleThrough(graph, victimId).map(([id, link]) => ({ record: (tasks.get(id) as Task).record, link }));
  const named = cycle.slice(0, maxNamedHops);
  const hops = named.map(
    ({ record, link }, at) =>
      `task ${record.id} (${quote(record.capability)})${at > 0 ? ", which" : ""} ${phraseOf(link, record)}`,
  );
  const unnamed = cycle.length > named.length ? `${cycle.length - named.length} more task(s) that lead back to ` : "";
  const remedy = cycle.map(({ record, link }) => remedies[link.kind](record)).find((one) => one !== undefined);
  const message =
    `deadlock: ${hops.join(" ")} ${unnamed}task ${victimId}, which is failed so that the rest can go on; ` +
    (remedy ?? "have one of them not wait for the next");
  const details: Details = {
    cycle: named.map(({ record, link }) => ({ taskId: record.id, capability: record.capability, link: link.kind })),
    length: cycle.length,
  };
  return { ...failure("DEADLOCK", shortened(message, maxErrorBytes), false), detailsJson: JSON.stringify(details) };
}

/** The cycle that a task, or the child or dependency that it failed through, was failed for. */
export function cycleIn(error: FailureData | undefined): string[] | undefined {
  if (!error) return undefined;
  if (error.reason !== "DEADLOCK" || !error.detailsJson) return cycleIn(error.cause);
  // A cause is an agent's word.
  const cycle = (JSON.parse(error.detailsJson) as Partial<Details> | null)?.cycle;
  return Array.isArray(cycle) ? cycle.map((hop) => String(hop?.taskId)) : undefined;
}

function phraseOf({ kind, ids, limit }: TaskLink, { orderingKey = "" }: TaskRecord): string {
  const others = ids.length > 1 ? `${ids.length - 1} other stuck task(s) and ` : "";
  switch (kind) {
    case "wait":
      return `waits for ${others}`.trimEnd();
    case "dependency":
      return "depends on";
    case "order":
      return `waits on the ordering key ${quote(orderingKey)} behind`;
    case "shared_run":
      return "shares the run of";
    case "arbiter":
      return "waits for its arbiter,";
    case "concurrency_limit":
      return `needs a place under its policy's concurrency of ${limit}, held by ${others}`.trimEnd();
  }
}
