// What each alert makes of a capability's facts, and says of them.
import { type Limits, otherName, quote, shellWord } from "@agent-reach/protocol";
import type { Facts } from "./facts.ts";
import type { AlertKind } from "./thresholds.ts";
import { counted, spoken } from "./words.ts";

export interface Words {
  value: number;
  message: string;
  nextStep: string;
  taskId?: string | undefined;
  /** More fields for its notice. */
  details?: object | undefined;
}

export type Reading =
  /** `ripe` lets it fire. One that is `thin` rests on too few tasks to begin an alert, but keeps one open. */
  | ({ is: "over"; ripe: boolean; thin?: boolean } & Words)
  /** `well` under, or so near that it may be over again in a moment. */
  | { is: "under"; well: boolean; value: number; message: string }
  /** There is nothing to measure, and no reason to wait. */
  | { is: "moot"; message: string }
  | { is: "unknown" };

/** `since` is when it was first seen over, or else now. */
type Read = (facts: Facts, threshold: number, since: number, limits: Limits) => Reading;

const unknown: Reading = { is: "unknown" };
const fine = (message: string): Reading => ({ is: "under", well: true, value: 0, message });

const noAgent: Read = (
  { capability, now, queued, first, obstacle, served, registryAnswers, signs },
  threshold,
  since,
  limits,
) => {
  if (!registryAnswers) return unknown;
  const gaveUp = signs.no_agent && now - signs.no_agent.at <= limits.alertWindowMs ? signs.no_agent : undefined;
  // An agent's return answers the calls that gave up while there was none.
  const unanswered = gaveUp && (gaveUp.passedOver || !served) ? gaveUp : undefined;
  // Only a new want makes the wait longer, so one call that gave up does not become an alert by time alone.
  const wantedAt = !served && queued > 0 ? now : unanswered?.at;
  if (wantedAt === undefined) {
    return fine(
      served ? `${quote(capability)} finds an agent again` : `no work asks for ${quote(capability)} any more`,
    );
  }
  const value = Math.max(0, wantedAt - since);
  const isQueued = !served && queued > 0;
  const subject = isQueued
    ? `${quote(capability)} has ${counted(queued, "queued task")}, and has`
    : `calls of ${quote(capability)} have`;
  const taskId = isQueued ? first?.id : unanswered?.taskId;
  return {
    is: "over",
    ripe: value >= threshold,
    value,
    message: `${subject} found no agent for ${spoken(value)}, where the threshold is ${spoken(threshold)}: ${served ? unanswered?.message : obstacle.message}`,
    nextStep: served ? `see "reach why ${taskId}"` : obstacle.nextStep,
    taskId,
  };
};

/** Every name that nobody has registered shares one alert, so that callers cannot make alerts without end. */
const unregistered: Read = ({ now, served, registryAnswers, signs }, threshold, since, limits) => {
  if (!registryAnswers) return unknown;
  const sign = signs.no_agent;
  if (!sign || now - sign.at > limits.alertWindowMs) {
    return fine(`no call has asked for an unregistered capability in the last ${spoken(limits.alertWindowMs)}`);
  }
  const latest = quote(sign.askedFor ?? "");
  if (served) return fine(`${latest} is registered now`);
  const value = Math.max(0, sign.at - since);
  return {
    is: "over",
    ripe: value >= threshold,
    value,
    message: `calls have asked for capabilities that nobody has registered for ${spoken(value)}, where the threshold is ${spoken(threshold)}; the latest for ${latest}`,
    nextStep:
      'correct the name, or start an agent that offers it; "reach audit --kind refusal" has the names and callers',
    taskId: sign.taskId || undefined,
  };
};

const backlog: Read = ({ capability, now, queued: value, first, obstacle }, threshold, since, limits) => {
  const message = `${quote(capability)} has ${counted(value, "queued task")}, where the threshold is ${threshold}`;
  if (value <= threshold) return under(value, threshold, message);
  const ripe = now - since >= limits.alertHoldMs;
  return {
    is: "over",
    ripe,
    value,
    message: `${message}: ${obstacle.message}`,
    nextStep: obstacle.nextStep,
    taskId: first?.id,
  };
};

const untaken: Read = ({ capability, now, stall, first }, threshold) => {
  if (!stall) {
    const well = !first || now - first.queuedAt <= threshold / 2;
    return {
      is: "under",
      well,
      value: 0,
      message: `no work for ${quote(capability)} has been left untaken for ${spoken(threshold)}`,
    };
  }
  const { taskId, count, obstacle } = stall;
  const value = now - stall.queuedAt;
  const queuedAt = new Date(stall.queuedAt).toISOString();
  return {
    is: "over",
    ripe: true,
    value,
    message: `work for ${quote(capability)} has been queued for ${spoken(value)}, where the threshold is ${spoken(threshold)}, and nobody has taken it: ${obstacle.message}`,
    nextStep: `see "reach why ${taskId}"`,
    taskId,
    details: { count, queuedAt, example: { taskId, reason: obstacle.reason, message: obstacle.message } },
  };
};

const failures: Read = ({ capability, now, signs, sums }, threshold, since, limits) => {
  const lately = `in the last ${spoken(limits.alertWindowMs)}`;
  if (!signs.failures) return fine(`no task of ${quote(capability)} has failed ${lately}`);
  if (!sums) return unknown;
  // Those are `no_agent`'s, also once the agent is back. Without its sign, they ran out of time behind busy agents.
  const failed = Math.max(0, sums.failed - (signs.no_agent ? sums.unfound : 0));
  const ended = sums.succeeded + failed;
  const value = ended === 0 ? 0 : failed / ended;
  const message = `${failed} of ${counted(ended, "task")} of ${quote(capability)} failed ${lately} (${percent(value)}), where the threshold is ${percent(threshold)}`;
  if (value <= threshold) return under(value, threshold, message);
  const { taskId, message: latest } = signs.failures;
  return {
    is: "over",
    ripe: now - since >= limits.alertHoldMs,
    thin: ended < limits.alertMinTasks,
    value,
    message: `${message}; the latest with ${latest}`,
    nextStep: `see "reach why ${taskId}", and "reach tasks --capability ${shellWord(capability)} --state failed" for others`,
    taskId,
  };
};

const latency: Read = ({ capability, now, signs, sums }, threshold, since, limits) => {
  const lately = `in the last ${spoken(limits.alertWindowMs)}`;
  // An estimate from buckets can be over the threshold though no attempt was.
  if (!signs.latency) return fine(`no attempt at ${quote(capability)} has taken over ${spoken(threshold)} ${lately}`);
  if (!sums) return unknown;
  const { p95Ms: value, attempts } = sums;
  const message = `the p95 of ${counted(attempts, "attempt")} at ${quote(capability)} ${lately} is ${spoken(value)}, where the threshold is ${spoken(threshold)}`;
  if (value <= threshold) return under(value, threshold, message);
  const { taskId } = signs.latency;
  return {
    is: "over",
    ripe: now - since >= limits.alertHoldMs,
    thin: attempts < limits.alertMinTasks,
    value,
    message,
    nextStep: `see where the time went with "reach trace ${taskId}"; if this is usual, raise "p95" under "alerts" in its Policy`,
    taskId,
  };
};

const reads: Record<AlertKind, Read> = { no_agent: noAgent, backlog, untaken, failures, latency };
const ofWaiting: ReadonlySet<AlertKind> = new Set(["no_agent", "backlog", "untaken"]);

export function readingOf(
  kind: AlertKind,
  facts: Facts,
  threshold: number | undefined,
  since: number,
  limits: Limits,
): Reading {
  const name = quote(facts.capability);
  if (threshold === undefined) return { is: "moot", message: `the policy of ${name} has switched this alert off` };
  if (facts.capability === otherName && kind === "no_agent") return unregistered(facts, threshold, since, limits);
  if (facts.forgotten) return { is: "moot", message: `${name} was forgotten` };
  if (ofWaiting.has(kind) && facts.obstacle.reason === "paused")
    return { is: "moot", message: `work for ${name} is paused` };
  return reads[kind](facts, threshold, since, limits);
}

function under(value: number, threshold: number, message: string): Reading {
  return { is: "under", well: value <= threshold / 2, value, message };
}

const percent = (share: number): string => `${Number((100 * share).toPrecision(3))}%`;
