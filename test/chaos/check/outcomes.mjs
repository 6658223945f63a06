// Rules on how one job ended. Each yields what is wrong.
import { capabilities } from "../layout.mjs";
import { reportOf } from "./completion.mjs";

const describe = ({ reason = "success", run }) => (run ? `${reason} from ${run}` : reason);
const spent = ["failed", "timed_out", "lost"];
const defaultMaxAttempts = 4;

/** Idempotency keys, resent submits and rejoined children all come to this. */
function* oneTask(job) {
  if (job.ids.length > 1) yield `it became ${job.ids.length} tasks: ${job.ids.join(", ")}`;
}

function* idempotency(job) {
  const { sent, acknowledgements, contradictions } = job;
  const firsts = acknowledgements.filter(({ duplicate }) => !duplicate).length;
  if (sent?.idempotencyKey && firsts > 1) yield `${firsts} submits of its key were not flagged as duplicates`;
  if (!sent?.idempotencyKey && firsts < acknowledgements.length) yield "it has no key, and was flagged as a duplicate";
  for (const { reason = "a task" } of contradictions) {
    if (!["IDEMPOTENCY_CONFLICT", "UNAVAILABLE"].includes(reason)) yield `its key with other input gave ${reason}`;
  }
}

/** Callers, parents, `onComplete`, a cancel's answer and a later look must all agree. */
function* oneOutcome(job, evidence) {
  const reported = reportOf(job, evidence)?.runs.map(({ told }) => told) ?? [];
  const told = [...job.outcomes, ...reported, job.audited].filter((seen) => seen && seen.reason !== "NOT_FOUND");
  const different = new Set(told.map(describe));
  if (different.size > 1) yield `it ended as ${[...different].join(", and as ")}`;
  if (!job.state || told.length === 0) return;
  const { reason = "success" } = told[0];
  const state = { success: "succeeded", CANCELED: "canceled", TIMED_OUT: "timed_out" }[reason] ?? "failed";
  if (job.state !== state) yield `a cancel found it ${job.state}, and it ended as ${reason}`;
}

function* realRun(job) {
  const { outcome, runs, succeeded } = job;
  if (!outcome?.run) return;
  const source = runs.find(({ run }) => run === outcome.run);
  const heardAt = Math.min(...[...job.outcomes, outcome].map(({ at }) => at));
  if (!(succeeded ? ["succeed"] : ["throw", "refuse"]).includes(source?.how) || source.endedAt > heardAt) {
    yield `it ended as ${describe(outcome)}, and no run of this job had ended so`;
  }
}

/** Without this rule, a mesh that failed everything would pass. */
function* justFailure(job, evidence) {
  const { outcome, sent, runs, record } = job;
  if (!outcome?.reason || !sent) return;
  const { delivery, maxAttempts = defaultMaxAttempts } = sent;
  const once = delivery === "at_most_once";
  const unrepeatable = delivery === "exactly_once" && !capabilities[sent.capability]?.idempotent;
  const attempts = record?.attempts.map(({ outcome }) => outcome) ?? [];
  const last = attempts.at(-1);
  const noneLeft = once || attempts.filter((outcome) => spent.includes(outcome)).length >= maxAttempts;
  const ran = (how) => runs.some((run) => run.how === how);
  const causes = {
    HANDLER_FAILED: () => (outcome.run ? ran("refuse") || noneLeft : once && ran("defer")),
    REJECTED: () => once && ran("decline"),
    AGENT_LOST: () => !unrepeatable && noneLeft && ["lost", "released", "parked"].includes(last),
    TIMED_OUT: () => !unrepeatable && noneLeft && last === "timed_out",
    OUTCOME_UNKNOWN: () => unrepeatable && ["lost", "released", "parked", "timed_out"].includes(last),
    CANCELED: () => mayBeCanceled(job, evidence),
    DEPENDENCY_FAILED: () => sent.after?.some((name) => !evidence.jobs.get(name).succeeded),
    // Only a call gives up for want of an agent, and a call has no acknowledgement.
    NO_AGENT: () => job.acknowledgements.length === 0,
    NOT_FOUND: () => true, // It counts as lost.
  };
  if (!causes[outcome.reason]?.()) yield `it ended as ${describe(outcome)}, after attempts [${attempts.join(", ")}]`;
}

/** A parent that gave its own outcome had waited for all its children. */
export function mayBeCanceled({ cancelAt, sent }, { jobs }) {
  return cancelAt !== undefined || (sent?.parent !== undefined && !jobs.get(sent.parent).succeeded);
}

/** Every submit of the load is valid, but a superseded handler may have no children. */
function* justRefusal({ refusals, sent }, { jobs }) {
  for (const { reason, message, run } of refusals) {
    const superseded = run && !jobs.get(sent.parent).currentRuns.some((current) => current.run === run);
    if (reason !== "UNAVAILABLE" && !superseded) yield `it was refused with ${reason}: ${message}`;
  }
}

/** However often its handler ran, each entry is there once, and none that a kept one builds on is gone. */
function* wholeLineage({ entries, succeeded }) {
  const allowed = succeeded ? ["draft, copy"] : ["draft, copy", "draft", ""];
  if (entries && !allowed.includes(entries.join(", "))) yield `its entries were [${entries.join(", ")}]`;
}

export const outcomeRules = {
  "one-task": oneTask,
  idempotency,
  "one-outcome": oneOutcome,
  "real-run": realRun,
  "just-failure": justFailure,
  "just-refusal": justRefusal,
  "whole-lineage": wholeLineage,
};
