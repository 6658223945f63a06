// When a capability's alerts fire and clear. It is pure: the look that calls it stores the answer.
import type { Limits } from "@agent-reach/protocol";
import type { Facts } from "./facts.ts";
import { type Reading, readingOf, type Words } from "./readings.ts";
import { type AlertKind, alertKinds, thresholdOf } from "./thresholds.ts";

/** One that has fired, as it was last measured. */
export interface OpenAlert extends Words {
  firedAt: number;
  threshold: number;
}

/** A measure that is over its threshold, or was and has not cleared. */
export interface Watch {
  since: number;
  open?: OpenAlert | undefined;
  /** From when every look has found it under the threshold. */
  underSince?: number | undefined;
}

export type Watches = Partial<Record<AlertKind, Watch>>;

export interface Turn {
  status: "firing" | "cleared";
  kind: AlertKind;
  alert: OpenAlert;
}

/** One outage is told of under the name that is nearest its cause. Only firing is held back, and only for so long. */
function isHeldBack(kind: AlertKind, { no_agent, backlog, failures }: Watches, { served }: Facts): boolean {
  if (kind === "backlog") return no_agent !== undefined && (no_agent.open !== undefined || !served);
  if (kind === "untaken") return (no_agent?.open ?? backlog?.open) !== undefined;
  return kind === "latency" && failures?.open !== undefined;
}

export function judge(before: Watches, facts: Facts, limits: Limits): { watches: Watches; turns: Turn[] } {
  const { now } = facts;
  const watches: Watches = {};
  const turns: Turn[] = [];
  for (const kind of alertKinds) {
    const earlier = before[kind];
    const since = earlier?.since ?? now;
    const threshold = thresholdOf(kind, limits, facts.policy);
    const reading = readingOf(kind, facts, threshold, since, limits);
    if (earlier?.open) {
      const alert = remeasured({ ...earlier.open, threshold: threshold ?? earlier.open.threshold }, reading);
      const underSince = reading.is === "under" ? (earlier.underSince ?? now) : undefined;
      if (clears(reading, now - (underSince ?? now), limits)) {
        turns.push({ status: "cleared", kind, alert: { ...alert, nextStep: "" } });
      } else watches[kind] = { since, open: alert, underSince };
    } else if (reading.is === "unknown") {
      if (earlier) watches[kind] = earlier;
    } else if (reading.is === "over" && !reading.thin) {
      const fires = reading.ripe && !isHeldBack(kind, watches, facts);
      const open = fires ? { ...wordsOf(reading), firedAt: now, threshold: threshold as number } : undefined;
      if (open) turns.push({ status: "firing", kind, alert: open });
      watches[kind] = { since, open };
    }
  }
  return { watches, turns };
}

/** A measure that hovers at its threshold must stay under it for a whole window, so its alert does not flap. */
function clears(reading: Reading, underForMs: number, { alertHoldMs, alertWindowMs }: Limits): boolean {
  if (reading.is !== "under") return reading.is === "moot";
  return underForMs >= (reading.well ? alertHoldMs : Math.max(alertHoldMs, alertWindowMs));
}

function remeasured(alert: OpenAlert, reading: Reading): OpenAlert {
  const { firedAt, threshold } = alert;
  switch (reading.is) {
    case "over":
      return { ...wordsOf(reading), firedAt, threshold };
    case "under":
      return {
        firedAt,
        threshold,
        value: reading.value,
        message: reading.message,
        nextStep: "it clears if this lasts",
      };
    case "moot":
      return { firedAt, threshold, value: alert.value, message: reading.message, nextStep: "" };
    case "unknown":
      return alert;
  }
}

function wordsOf({ value, message, nextStep, taskId, details }: Words): Words {
  return { value, message, nextStep, taskId, details };
}
