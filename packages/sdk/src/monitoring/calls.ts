import * as monitor from "@agent-reach/protocol/monitor";
import * as totals from "@agent-reach/protocol/totals";
import type { Connection } from "../connection/connection.ts";
import { EnumNames } from "../values/enums.ts";
import { checkOptions, integer, name, oneOf, oneOrMore, type Rules, rule } from "../values/options.ts";
import { dateIfSet, dateOf } from "../values/time.ts";
import type {
  Alert,
  BreakerStatus,
  Monitoring,
  Percentiles,
  QueueStatus,
  TotalsDimension,
  TotalsOptions,
  TotalsRow,
} from "./monitoring.ts";

const dimensions: Readonly<Record<TotalsDimension, totals.Dimension>> = {
  time: totals.Dimension.TIME,
  capability: totals.Dimension.CAPABILITY,
  caller: totals.Dimension.CALLER,
  agent: totals.Dimension.AGENT,
};
const breakerStates = new EnumNames<BreakerStatus["state"]>(monitor.BreakerState);
const totalsRules: Rules<TotalsOptions> = {
  spanMs: integer(1, Number.MAX_SAFE_INTEGER),
  until: rule("a valid Date, after 1970 began", (value) => value instanceof Date && value.getTime() > 0),
  by: oneOrMore(oneOf(Object.keys(dimensions))),
  capability: name,
  caller: name,
  agent: name,
};

export function monitoring(connection: Connection): Monitoring {
  return {
    async totals(options = {}) {
      checkOptions("totals", options, totalsRules);
      const { spanMs = 0, until, by = [], ...names } = options;
      const answer = await connection.unary(totals.TotalsService.method.getTotals, {
        ...names,
        spanMs: BigInt(spanMs),
        untilAtMs: BigInt(until?.getTime() ?? 0),
        by: [by].flat().map((dimension) => dimensions[dimension]),
      });
      return {
        since: dateOf(answer.sinceAtMs),
        until: dateOf(answer.untilAtMs),
        stepMs: Number(answer.stepMs),
        rows: answer.rows.map(toRow),
        truncated: answer.truncated,
      };
    },

    async queues(filter = {}) {
      checkOptions("queues", filter, { capability: name });
      return (await connection.unary(monitor.MonitorService.method.listQueues, filter)).queues.map(toQueueStatus);
    },

    async alerts() {
      return (await connection.unary(monitor.MonitorService.method.listAlerts, {})).alerts.map(toAlert);
    },
  };
}

function toRow(row: totals.TotalsRow): TotalsRow {
  return {
    at: dateIfSet(row.atMs),
    capability: row.capability || undefined,
    caller: row.caller || undefined,
    agent: row.agent || undefined,
    submitted: Number(row.submitted),
    found: Number(row.found),
    unfound: Number(row.unfound),
    succeeded: Number(row.succeeded),
    failed: Number(row.failed),
    timedOut: Number(row.timedOut),
    canceled: Number(row.canceled),
    attempts: Number(row.attempts),
    failedAttempts: Number(row.failedAttempts),
    retries: Number(row.retries),
    usage: {
      inputTokens: Number(row.usage?.inputTokens ?? 0),
      outputTokens: Number(row.usage?.outputTokens ?? 0),
      cost: row.usage?.cost ?? 0,
    },
    waitMs: row.wait && toPercentiles(row.wait),
    runMs: row.run && toPercentiles(row.run),
    contextHits: Number(row.contextHits),
    contextMisses: Number(row.contextMisses),
  };
}

function toPercentiles({ p50Ms, p95Ms }: totals.Percentiles): Percentiles {
  return { p50: p50Ms, p95: p95Ms };
}

function toQueueStatus(queue: monitor.QueueStatus): QueueStatus {
  const { capability, oldestTaskId, instances, paused, breaker } = queue;
  return {
    capability,
    unfinished: Number(queue.unfinished),
    queued: Number(queue.queued),
    oldest: oldestTaskId ? { taskId: oldestTaskId, queuedMs: Number(queue.oldestMs) } : undefined,
    instances,
    slots: Number(queue.slots),
    busySlots: Number(queue.busySlots),
    paused,
    breaker: breaker && {
      state: breakerStates.nameOf(breaker.state),
      trialAt: dateIfSet(breaker.trialAtMs),
      trippedInstances: breaker.trippedInstances,
    },
  };
}

function toAlert(alert: monitor.Alert): Alert {
  const { id, kind, capability, firedAtMs, value, threshold, message, nextStep, taskId } = alert;
  const firedAt = dateOf(firedAtMs);
  return { id, kind, capability, firedAt, value, threshold, message, nextStep, taskId: taskId || undefined };
}
