// The wait for a verdict. All that it waits for is a child, so it holds no slot, can be parked, and outlives its bridge.
import { type ConfirmSpec, callbackReport } from "@agent-reach/config/confirm";
import { builtIn, hasReason } from "@agent-reach/protocol";
import type { Task, TaskHandle } from "@agent-reach/sdk";
import type { JsonText, VerbatimMesh } from "@agent-reach/sdk/verbatim";
import type { Journal } from "./journal.ts";
import type { Poller } from "./poller.ts";
import { judge, type Verdict } from "./verdict.ts";

export interface Vigil {
  task: Task;
  mesh: VerbatimMesh;
  spec: ConfirmSpec;
  journal: Journal;
  callback: TaskHandle | undefined;
  poller: Poller | undefined;
  /** An earlier attempt got the 202, so a poll is due. */
  resumed: boolean;
}

export async function awaitVerdict({ task, mesh, spec, journal, callback, poller, resumed }: Vigil): Promise<Verdict> {
  // Aborting it ends only the waits. Their children stay, for an attempt that has to come this way again.
  const over = new AbortController();
  const alarm = (name: string, ms: number): Promise<TaskHandle> =>
    task.submit(builtIn.sleep, { ms }, { key: journal.key(name), delayMs: ms, context: null });
  const poll = async (): Promise<Verdict | undefined> => poller && mesh.unparked(poller.ask());
  try {
    const deadline = await alarm(`deadline-${journal.count("accepted")}`, spec.timeout);
    const ending = Promise.race([
      ...(callback ? [calledBack(callback, spec, task, over.signal)] : []),
      outputOf(deadline, task, over.signal).then((): Verdict => ({ type: "timeout" })),
    ]);
    ending.catch(() => {});
    for (let count = 1; poller && !poller.hopeless; count++) {
      if (count > 1 || !resumed) {
        const pause = await alarm(`poll-${task.attempt}.${count}`, poller.waitMs);
        const ended = await Promise.race([ending, outputOf(pause, task, over.signal).then(() => undefined)]);
        if (ended) break;
      }
      const verdict = await poll();
      if (verdict) return verdict;
    }
    if (poller?.hopeless && !callback) return { type: "timeout", problem: poller.problem };
    const verdict = await ending;
    if (verdict.type !== "timeout") return verdict;
    // The work may have ended since the last poll, or while no bridge was there.
    return (await poll()) ?? { type: "timeout", problem: poller?.problem };
  } finally {
    over.abort();
  }
}

/** A callback that was canceled never comes. */
export async function calledBack(
  callback: TaskHandle,
  spec: ConfirmSpec,
  task: Task,
  signal?: AbortSignal,
): Promise<Verdict> {
  const body = await outputOf(callback, task, signal);
  return (body && judge({ ...callbackReport(null), body }, spec)) ?? { type: "timeout" };
}

async function outputOf(child: TaskHandle, task: Task, signal: AbortSignal | undefined): Promise<JsonText | undefined> {
  try {
    return (await child.result({ signal })) as JsonText;
  } catch (error) {
    if (task.signal.aborted || !hasReason(error, "CANCELED")) throw error;
    return undefined;
  }
}
