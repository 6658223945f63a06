// Did the work end? Each function yields `[job, what is wrong]`.

const notFound = (outcome) => outcome?.reason === "NOT_FOUND";
const isLost = (job) => job.acknowledged && [...job.outcomes, job.audited].some(notFound);

/** The job that `onComplete` starts for this one. */
export const reportOf = (job, { jobs }) => jobs.get(`${job.name}/report`);

export const awaitsReport = (job, evidence) =>
  Boolean(job.sent?.onComplete) && job.outcome !== undefined && !reportOf(job, evidence)?.runs.some(({ how }) => how);

export function* lost(evidence) {
  for (const job of evidence.jobs.values()) {
    if (isLost(job)) yield [job.name, "it was acknowledged, and later the mesh did not know it"];
    else if (awaitsReport(job, evidence)) yield [job.name, "it ended, and its onComplete never ran"];
  }
}

export function* stuck({ jobs, unfinished }) {
  const listed = new Map(unfinished.map((task) => [task.id, task]));
  for (const job of jobs.values()) {
    const trouble = !isLost(job) && troubleOf(job);
    if (!trouble) continue;
    const { state, waitingFor } = job.record ?? {};
    yield [job.name, `${trouble}${state ? `; the mesh says ${state}` : ""}${waitingFor ? `: ${waitingFor}` : ""}`];
    for (const id of job.ids) listed.delete(id);
  }
  // Work that nobody waits for: unacknowledged submits, the children of parents that ended, and reports.
  for (const { id, state, waitingFor } of listed.values()) yield [id, `the mesh says ${state}: ${waitingFor}`];
}

function troubleOf(job) {
  if (job.acknowledged && !job.audited) return "it gave no outcome after the faults had stopped";
  // A parent may die, or be aborted, before it hears of its child. Callers never do.
  if (!job.sent || job.sent.parent) return undefined;
  if (!job.acknowledged && job.refusals.length === 0) return "its submit was never answered";
  if (job.outcomes.length < job.acknowledgements.length) return "a caller never heard its outcome";
  return undefined;
}
