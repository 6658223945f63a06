// How a handler lends its attempt to a script, so that the script's commands act as its task.
import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Outcome } from "@agent-reach/protocol/task";
import { type CurrentTask, currentTask, runAsTask } from "../connection/current-task.ts";
import { Lineage } from "../connection/lineage.ts";
import { Journal } from "./journal.ts";

/** In a handler: gives `run` the variables for its script, and then goes on from the entries that the script wrote. */
export async function lendTask<T>(namespace: string, run: (env: NodeJS.ProcessEnv) => Promise<T>): Promise<T> {
  const { fence, lineage } = currentTask(namespace) as CurrentTask;
  const folder = await mkdtemp(join(tmpdir(), "reach-script-"));
  try {
    const path = join(folder, "journal");
    await writeFile(path, "");
    const result = await run({ REACH_FENCE: fence, REACH_JOURNAL: path });
    new Journal(path).replay(lineage);
    return result;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Does `work` as the task that was lent to this process, if one was. */
export async function asLentTask<T>(namespace: string, work: () => Promise<T>): Promise<T> {
  const { REACH_TASK_ID: taskId, REACH_FENCE: fence, REACH_JOURNAL: path } = process.env;
  // With no journal the script has ended, and this is a daemon that it left.
  if (!taskId || !fence || !path || !existsSync(path)) return work();
  const journal = new Journal(path);
  const soFar = new Lineage(process.env.REACH_CONTEXT_ID ?? "");
  journal.replay(soFar);
  const lineage = soFar.fork();
  // Only the agent's own stream can suspend an attempt, so a script keeps its slot while it waits.
  const hold = () => (): void => {};
  const task: CurrentTask = {
    namespace,
    taskId,
    requestId: process.env.REACH_REQUEST_ID || taskId,
    fence,
    mayHaveRun: true,
    get contextId() {
      return lineage.newest;
    },
    lineage,
    usage: undefined,
    ending: undefined,
    signal: new AbortController().signal,
    blameChild() {},
    heardOf({ taskId: childId, parentId, entryIds }: Outcome) {
      if (parentId === taskId) lineage.childWrote(childId, entryIds);
    },
    occurrence: (fingerprint) => journal.occurrence(fingerprint),
    suspend: hold,
    countCall() {},
    beginErrand: hold,
    beginStep: hold,
    finishedStep() {},
  };
  const result = await runAsTask(task, work);
  journal.record(lineage.change());
  return result;
}
