import { checkId, hasReason, type Principal, ReachError } from "@agent-reach/protocol";
import type { Listing } from "@agent-reach/store";
import { v7 as uuid } from "uuid";
import { demandSteer } from "../access/task-rights.ts";
import { keys } from "../keys.ts";
import { noLetter } from "./dead-letters.ts";
import { type FinalTask, findFinal, type RerunParts, rerun } from "./rerun.ts";

interface Retry {
  taskId: string;
  /** The router makes one if it is empty. */
  newTaskId: string;
  fromStart: boolean;
}

interface Prepared {
  id: string;
  fromStart: boolean;
  /** Undefined if the new task is there already, as when the request is a repeat. */
  final: FinalTask | undefined;
}

/** Gives the new task's id. */
export async function retryTask(parts: RerunParts, retry: Retry, caller: Principal): Promise<string> {
  return submit(parts, await prepare(parts, retry, caller), caller);
}

/** Reads the tasks together, and submits them in order. One that has dependencies waits for all before it. */
export async function replayDeadLetters(
  parts: RerunParts,
  replays: readonly Retry[],
  caller: Principal,
): Promise<PromiseSettledResult<string>[]> {
  const results: Promise<PromiseSettledResult<string>>[] = [];
  for (const prepared of await Promise.allSettled(replays.map((replay) => prepare(parts, replay, caller)))) {
    if (prepared.status === "rejected") {
      results.push(Promise.resolve(prepared));
      continue;
    }
    const { dependsOn, id: member = "" } = prepared.value.final?.record ?? {};
    if (dependsOn) await Promise.all(results);
    const result = submit(parts, prepared.value, caller, { index: keys.deadLetters, member }).then(
      (value) => ({ status: "fulfilled", value }) as const,
      (error) =>
        ({ status: "rejected", reason: hasReason(error, "VERSION_CONFLICT") ? noLetter(member) : error }) as const,
    );
    results.push(result);
    // It reads before it submits, so the next on its ordering key could pass it.
    if (dependsOn) await result;
  }
  return Promise.all(results);
}

async function prepare(
  parts: RerunParts,
  { taskId, newTaskId, fromStart }: Retry,
  caller: Principal,
): Promise<Prepared> {
  const id = newTaskId || uuid();
  checkId("the new task's id", id);
  const existing = await parts.reader.task(id);
  if (id === taskId || (existing && existing.record.retryOf !== taskId)) {
    throw new ReachError("IDEMPOTENCY_CONFLICT", `the id ${id} is another task's; give each retry a new one`);
  }
  if (existing) demandSteer(caller, existing);
  return { id, fromStart, final: existing ? undefined : await findFinal(parts, taskId, caller) };
}

async function submit(
  parts: RerunParts,
  { id, fromStart, final }: Prepared,
  caller: Principal,
  ticket?: Listing,
): Promise<string> {
  return final ? (await rerun(parts, final, { id, caller, ticket, fromStart })).id : id;
}
