import type { Schema } from "../operation.ts";
import { boolean, choice, integer, listOf, number, object, ref, string, strings, time, usage } from "../shapes.ts";

const percentiles = object({ p50: number, p95: number });

export const monitoringShapes: Readonly<Record<string, Schema>> = {
  Totals: object({ since: time, until: time, stepMs: integer, rows: listOf(ref("TotalsRow")), truncated: boolean }),
  TotalsRow: object(
    {
      submitted: integer,
      found: integer,
      unfound: integer,
      succeeded: integer,
      failed: integer,
      timedOut: integer,
      canceled: integer,
      attempts: integer,
      failedAttempts: integer,
      retries: integer,
      usage,
      contextHits: integer,
      contextMisses: integer,
    },
    { at: time, capability: string, caller: string, agent: string, waitMs: percentiles, runMs: percentiles },
  ),
  Queue: object(
    {
      capability: string,
      unfinished: integer,
      queued: integer,
      instances: integer,
      slots: integer,
      busySlots: integer,
      paused: boolean,
    },
    {
      oldest: object({ taskId: string, queuedMs: integer }),
      breaker: object({ state: choice("closed", "open", "half_open"), trippedInstances: strings }, { trialAt: time }),
    },
  ),
  Alert: object(
    {
      id: string,
      kind: {
        ...string,
        description: "One of failures, latency, backlog, no_agent, untaken. A newer mesh may give others.",
      },
      capability: string,
      firedAt: time,
      value: {
        ...number,
        description: "A share from 0 to 1 for `failures`, tasks for `backlog`, and otherwise milliseconds.",
      },
      threshold: number,
      message: string,
      nextStep: string,
    },
    { taskId: string },
  ),
};
