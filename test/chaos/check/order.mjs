// Rules on what runs before what. A task's turn comes before any run of it is granted, so the later task is judged by
// its first start, superseded or not, and the earlier one by the end of its current runs.
import { reportOf } from "./completion.mjs";

const firstStart = (job) => job.runs[0]?.at ?? Number.POSITIVE_INFINITY;
const storedAt = (job) => job.acknowledgements[0]?.at ?? Number.POSITIVE_INFINITY;
const busier = (a, b) => (a && a.busyUntil >= b.busyUntil ? a : b);
const overtook = (later, earlier) => earlier !== undefined && firstStart(later) < earlier.busyUntil;
/** Routers estimate the store's clock, to within the time of a call to it. */
const clockErrorMs = 100;

function jobsByKey({ jobs }) {
  const byKey = new Map();
  for (const job of jobs.values()) {
    const key = job.sent?.orderingKey;
    if (key && !byKey.get(key)?.push(job)) byKey.set(key, [job]);
  }
  return byKey;
}

/**
 * A job is behind those that its own caller sent before it, and those that anybody had had acknowledged by then.
 * One that was never acknowledged may have been stored at any time, so it is ahead of none.
 */
export function* keyOrder(evidence) {
  for (const [key, jobs] of jobsByKey(evidence)) {
    const unpassed = jobs.filter(({ acknowledged }) => acknowledged).sort((a, b) => storedAt(b) - storedAt(a));
    const ownAhead = new Map();
    let storedAhead;
    // The sort is stable, so jobs that one caller sent in the same microsecond keep the order of its log.
    for (const job of jobs.sort((a, b) => a.sent.at - b.sent.at)) {
      const { at, writer } = job.sent;
      while (unpassed.length > 0 && storedAt(unpassed.at(-1)) < at) storedAhead = busier(storedAhead, unpassed.pop());
      const ahead = [ownAhead.get(writer), storedAhead].find((earlier) => overtook(job, earlier));
      if (ahead) yield [job.name, `it started before ${ahead.name}, which is ahead of it on ${key}, had ended`];
      if (job.acknowledged) ownAhead.set(writer, busier(ownAhead.get(writer), job));
    }
  }
}

/** A task keeps its key through its retries, whatever the order. */
export function* oneAtATime(evidence) {
  for (const [key, jobs] of jobsByKey(evidence)) {
    let holder;
    for (const job of jobs.filter((job) => job.currentRuns.length > 0).sort((a, b) => firstStart(a) - firstStart(b))) {
      if (overtook(job, holder)) yield [job.name, `it started while ${holder.name} held ${key}`];
      holder = busier(holder, job);
    }
  }
}

function* dependencies(job, { jobs }) {
  if (job.runs.length === 0) return;
  for (const needed of job.sent?.after?.map((name) => jobs.get(name)) ?? []) {
    if (!needed.succeeded || overtook(job, needed)) yield `it started before ${needed.name} had succeeded`;
  }
}

function* onComplete(job, evidence) {
  const report = reportOf(job, evidence);
  if (report && overtook(report, job)) yield "its onComplete started before it had ended";
}

function* delay(job) {
  const { at, delayMs } = job.sent ?? {};
  if (firstStart(job) < at + delayMs - clockErrorMs) yield `it started before its delay of ${delayMs} ms was over`;
}

export const sequenceRules = { dependencies, "on-complete": onComplete, delay };
