// Rules on how often one job's handler ran. Each yields what is wrong.
import { capabilities, linkName, orchestrators, parkAfterMs, routers } from "../layout.mjs";
import { mayBeCanceled } from "./outcomes.mjs";

const names = (runs) => runs.map(({ run }) => run).join(", ");

function* atMostOnce({ sent, runs }) {
  if (sent?.delivery === "at_most_once" && runs.length > 1) yield `it started ${runs.length} times: ${names(runs)}`;
}

/** No fault excuses a second start here: only the handler's own word that the first did nothing. */
function* exactlyOnce({ sent, runs }) {
  if (sent?.delivery !== "exactly_once" || capabilities[sent.capability]?.idempotent) return;
  for (const [index, next] of runs.slice(1).entries()) {
    const { run, how, endedAt } = runs[index];
    if (!["throw", "defer", "decline"].includes(how) || endedAt > next.at) {
      yield `${next.run} started though ${run} had not failed`;
    }
  }
}

function* requestId({ runs }) {
  if (runs.some((run) => !run.requestId || run.requestId !== runs[0].requestId)) {
    yield `its runs had the request ids ${runs.map((run) => run.requestId).join(", ")}`;
  }
}

function* attempts(job) {
  const { sent, runs, currentRuns, record } = job;
  if (new Set(runs.map(({ attempt }) => attempt)).size < runs.length) yield `two of ${names(runs)} had one number`;
  const unknown = runs.filter(({ attempt }) => record && attempt > record.attempts.length);
  if (unknown.length > 0) yield `${names(unknown)} ran, and the task's record has no such attempt`;
  for (const { run, attempt } of runs) {
    const errors = currentRuns.filter((earlier) => earlier.attempt < attempt && earlier.how === "throw").length;
    if (errors >= sent?.maxAttempts)
      yield `${run} started after ${errors} errors, with maxAttempts ${sent.maxAttempts}`;
  }
  for (const { run, how, attempt, endedAt } of currentRuns) {
    const later = runs.filter((other) => other.attempt > attempt);
    if (later.some(({ at }) => ["succeed", "refuse"].includes(how) || !(endedAt <= at))) {
      yield `${names(later)} started though ${run} was current, and had not asked for that`;
    }
  }
}

/** What can part an agent from the mesh. An outage or a failover of a server, the registry or the hub must cost no attempt. */
const lifelines = (agent) => [
  agent,
  linkName(agent, "*"),
  ...routers.flatMap((router) => [
    router,
    linkName(agent, router),
    ...["redis", "registry", "registry-1", "registry-2", "*"].map((peer) => linkName(router, peer)),
  ]),
];

/** A run that the mesh gave up is free of order and limits, so it may give one up only for a cause. */
function* givenUp(job, evidence) {
  const attempts = job.record?.attempts ?? [];
  for (const [index, { outcome, agent, startedAt, endedAt }] of attempts.entries()) {
    // A task that goes back unstarted spends nothing, and leaves no run to let off.
    const unstarted = index + 1 < attempts.length && !job.runs.some(({ attempt }) => attempt === index + 1);
    const lines = (job.sent?.parts ? orchestrators : [agent]).flatMap(lifelines);
    const parted = () => evidence.faultsBetween(startedAt, endedAt).some(({ target }) => lines.includes(target));
    const handedOver = () =>
      job.sent?.parts &&
      evidence.restarts.some(
        ({ target, from, at }) => orchestrators.includes(target) && from <= endedAt && endedAt <= at,
      );
    const hasCause = {
      lost: parted,
      released: () => unstarted || parted(),
      // The record's times are a router's, and the wait is counted by the agent.
      parked: () => parted() || handedOver() || (job.sent?.waits && endedAt - startedAt >= parkAfterMs / 2),
      timed_out: () => job.sent?.timeoutMs !== undefined,
      canceled: () => mayBeCanceled(job, evidence),
    }[outcome];
    if (hasCause && !hasCause()) yield `an attempt on ${agent} ended as ${outcome} at ${endedAt}, for no cause`;
  }
}

function* unasked({ name, sent, runs }, { jobs }) {
  const asked = sent ?? jobs.get(name.replace(/\/report$/, ""))?.sent?.onComplete;
  if (!asked && runs.length > 0) yield `${names(runs)} ran it, and nobody had sent it`;
}

export const deliveryRules = {
  "at-most-once": atMostOnce,
  "exactly-once": exactlyOnce,
  "request-id": requestId,
  attempts,
  "given-up": givenUp,
  unasked,
};
