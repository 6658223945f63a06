// Rules on how much runs at once, and how often. Each yields `[the limit, what is wrong]`.
import { capabilities, ratePeriodMs, sharedLimits } from "../layout.mjs";

const jobsOf = ({ jobs }, among) => [...jobs.values()].filter(({ sent }) => among.includes(sent?.capability));
const drawingOn = (limit) => Object.keys(capabilities).filter((name) => capabilities[name].limit === limit);

export function* concurrency(evidence) {
  for (const [capability, { concurrency: most }] of Object.entries(capabilities)) {
    if (!most) continue;
    const runs = jobsOf(evidence, [capability]).flatMap(({ currentRuns }) => currentRuns);
    let running = [];
    for (const run of runs.sort((a, b) => a.at - b.at)) {
      running = [...running.filter(({ endedAt }) => endedAt > run.at), run];
      if (running.length <= most) continue;
      yield [capability, `${running.map(({ run }) => run).join(", ")} ran at once, under a limit of ${most}`];
    }
  }
}

/** Routers keep time in whole milliseconds, on a clock that may be slewed. */
const clockErrorMs = 5;
/** The longest stretch that is looked at, in periods. A burst of the load is over in far fewer. */
const mostPeriods = 30;

/**
 * Every start counts, superseded or not. Each was granted after its job was sent and its earlier current runs had
 * ended, and before it was logged; the time between is unknown, since an agent may have been frozen.
 */
function grantsOf(job) {
  const { sent, runs, currentRuns } = job;
  return runs.map(({ at, attempt }) => {
    const before = currentRuns.filter((run) => run.attempt < attempt).map((run) => run.endedAt ?? run.at);
    return { earliest: Math.max(sent.at, ...before), latest: at };
  });
}

/** Counts the grants that must lie within each stretch of time. A stretch that breaks the limit is reported once. */
function* excesses(name, most, jobs) {
  const grants = jobs.flatMap(grantsOf).sort((a, b) => a.latest - b.latest);
  let first = 0;
  let reportedUntil = Number.NEGATIVE_INFINITY;
  for (const from of grants.map(({ earliest }) => earliest).sort((a, b) => a - b)) {
    while (grants[first]?.latest < from) first++;
    let count = 0;
    for (let index = first; index < grants.length && from > reportedUntil; index++) {
      const { earliest, latest } = grants[index];
      const periods = Math.floor((latest - from + clockErrorMs) / ratePeriodMs) + 1;
      if (periods > mostPeriods) break;
      if (earliest < from || ++count <= most * periods) continue;
      const span = Math.round(latest - from);
      yield [name, `${count} starts in the ${span} ms from ${from}, under a limit of ${most} in ${ratePeriodMs} ms`];
      reportedUntil = latest;
    }
  }
}

export function* rate(evidence) {
  for (const [capability, { rateLimit }] of Object.entries(capabilities)) {
    if (rateLimit) yield* excesses(capability, rateLimit, jobsOf(evidence, [capability]));
  }
  for (const [name, { requests }] of Object.entries(sharedLimits)) {
    if (requests) yield* excesses(name, requests, jobsOf(evidence, drawingOn(name)));
  }
}

/** How many charges before a start are looked at. */
const mostCharges = 100;

/**
 * Nothing starts while more than one period's tokens are owed. Of a job's tokens, those of its deciding run are sure
 * to have been charged, after that run began and before the outcome was heard.
 */
export function* tokens(evidence) {
  for (const [name, { tokens: most }] of Object.entries(sharedLimits)) {
    if (!most) continue;
    const jobs = jobsOf(evidence, drawingOn(name));
    const charges = jobs
      .flatMap(({ runs, outcome }) => runs.filter(({ run }) => run === outcome?.run).map((run) => [run, outcome]))
      .map(([run, outcome]) => ({ from: run.at, by: outcome.at, ms: (run.tokens / most) * ratePeriodMs }))
      .sort((a, b) => a.from - b.from);
    let next = 0;
    for (const { earliest, latest } of jobs.flatMap(grantsOf).sort((a, b) => a.earliest - b.earliest)) {
      while (charges[next]?.from < earliest) next++;
      const paidOffAt = charges
        .slice(Math.max(0, next - mostCharges), next)
        .filter(({ by }) => by < earliest)
        .reduce((until, { from, ms }) => Math.max(until, from) + ms, Number.NEGATIVE_INFINITY);
      const owed = Math.round(((paidOffAt - latest - clockErrorMs) / ratePeriodMs) * most);
      if (owed > most) yield [name, `a start at ${latest} with ${owed} tokens owed, under a limit of ${most}`];
    }
  }
}
