// After the faults: waits for the work to end, and logs what the mesh then says, for the checker to hold against it.
import { setTimeout as sleep } from "node:timers/promises";
import { awaitsReport } from "./check/completion.mjs";
import { callers } from "./layout.mjs";
import { settled, summaryOf } from "./load/jobs.mjs";
import { now } from "./log.mjs";

const unfinishedStates = ["waiting", "queued", "assigned", "running", "suspended"];

async function unfinishedTasks(mesh) {
  const tasks = [];
  let page;
  do {
    const listed = await mesh.tasks({ state: unfinishedStates, limit: 1_000, page });
    tasks.push(...listed.tasks);
    page = listed.next;
  } while (page);
  return tasks;
}

async function inParallel(items, width, work) {
  const shared = items.values();
  const worker = async () => {
    for (const item of shared) await work(item);
  };
  await Promise.all(Array.from({ length: width }, worker));
}

/** Undefined if the mesh does not know the task. A call's deadline is short here, and a loaded machine may miss it. */
async function recordOf(handle, deadline) {
  for (;;) {
    const { output, error } = await settled(handle.get());
    if (!error || error.reason === "NOT_FOUND") return output;
    if (error.reason !== "UNAVAILABLE" || now() > deadline) throw error;
  }
}

/** Gives true when all work has ended, or false `patienceMs` after the call. */
export async function drain({ mesh, log, evidence, catchUp, patienceMs }) {
  await catchUp();
  const deadline = now() + patienceMs;
  for (; now() < deadline; await sleep(500)) {
    await catchUp();
    if (evidence.finishedCallers.size < callers.length) continue;
    if ([...evidence.jobs.values()].some((job) => awaitsReport(job, evidence))) continue;
    if ((await settled(unfinishedTasks(mesh))).output?.length === 0) return true;
  }
  for (const { id, state, waitingFor } of await unfinishedTasks(mesh)) {
    log("unfinished", { id, state, waitingFor: waitingFor?.message });
  }
  return false;
}

/**
 * Asks again for the outcome of every acknowledged task, and for the record of each that did not succeed at once.
 * After a rolling restart it reads every record, since an attempt can be lost before its handler has started.
 */
export async function audit({ mesh, log, evidence, catchUp, patienceMs }) {
  await catchUp();
  const known = [...evidence.jobs.values()].filter(({ ids }) => ids.length > 0);
  const unfinished = new Set(evidence.unfinished.map(({ id }) => id));
  // It gives up only once no answer at all has come for that long.
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), patienceMs);
  await inParallel(known, 1_000, async ({ name, ids: [id] }) => {
    if (unfinished.has(id)) return;
    const outcome = await settled(mesh.task(id).result({ signal: silence.signal }));
    if (silence.signal.aborted) return;
    timer.refresh();
    log("audited", { job: name, ...summaryOf(outcome) });
  });
  clearTimeout(timer);
  await catchUp();

  const onOurClock = (date) => date && date - Date.now() + now();
  const eventful = known.filter(({ succeeded, runs }) => !succeeded || runs.length !== 1 || runs[0].attempt > 1);
  await inParallel(evidence.rolling ? known : eventful, 32, async ({ name, ids: [id] }) => {
    const task = await recordOf(mesh.task(id), now() + patienceMs);
    if (!task) return;
    const attempts = task.attempts.map(({ outcome, agent, startedAt, endedAt }) => ({
      outcome,
      agent,
      startedAt: onOurClock(startedAt),
      endedAt: onOurClock(endedAt),
    }));
    log("record", { job: name, state: task.state, waitingFor: task.waitingFor?.message, attempts });
  });
}
