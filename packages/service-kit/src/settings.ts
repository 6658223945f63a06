import {
  defaultLimits,
  type Limits,
  maxAttemptsLimit,
  maxDurationMs,
  maxTimerMs,
  payloadCeilingBytes,
  quote,
  ReachError,
} from "@agent-reach/protocol";

type LimitName = keyof Limits;

export function variableOf(name: LimitName): string {
  return `REACH_${name.replace(/[A-Z]/g, "_$&").toUpperCase()}`;
}

export const ceilings: Partial<Record<LimitName, number>> = {
  maxAttempts: maxAttemptsLimit,
  webhookAttempts: maxAttemptsLimit,
  failuresAlertPercent: 100,
  // A payload and what goes with it must fit in one message of the bus.
  maxInlinePayloadBytes: 640 * 1024,
  maxPayloadBytes: payloadCeilingBytes,
  blobGraceMs: maxDurationMs,
  stopDelayMs: 60 * 60_000,
  shutdownMs: 24 * 60 * 60_000,
  historyRetentionMs: maxDurationMs,
  auditRetentionMs: maxDurationMs,
  transientRetentionMs: maxDurationMs,
  partialResultRetentionMs: maxDurationMs,
  idempotencyRetentionMs: maxDurationMs,
  batchRetentionMs: maxDurationMs,
  budgetRetentionMs: maxDurationMs,
  eventRetentionMs: maxDurationMs,
};

/** The defaults, then `REACH_*` variables, then `overrides`; checked one by one and against each other. */
export function readLimits(env: NodeJS.ProcessEnv, overrides: Partial<Limits> = {}): Limits {
  const limits = { ...defaultLimits };
  for (const name of Object.keys(limits) as LimitName[]) {
    const given = overrides[name] ?? (env[variableOf(name)]?.trim() || undefined);
    if (given === undefined) continue;
    const value = Number(given);
    const ceiling = ceilings[name] ?? maxTimerMs;
    const floor = Math.min(1, defaultLimits[name]);
    if (!Number.isInteger(value) || value < floor || value > ceiling) {
      throw new ReachError(
        "INVALID_ARGUMENT",
        `${variableOf(name)} is ${quote(String(given))}; give a whole number from ${floor} to ${ceiling}`,
      );
    }
    limits[name] = value;
  }
  const shown = (name: LimitName): string => `${variableOf(name)} (${limits[name]})`;
  if (limits.heartbeatMs + limits.leaseMarginMs >= limits.leaseMs) {
    throw new ReachError(
      "INVALID_ARGUMENT",
      `${shown("leaseMs")} must be more than ${shown("heartbeatMs")} plus ${shown("leaseMarginMs")}, ` +
        "or a healthy instance would get no work between heartbeats",
    );
  }
  if (limits.heartbeatMs > limits.maxRestMs) {
    throw new ReachError("INVALID_ARGUMENT", `${shown("heartbeatMs")} must not pass ${shown("maxRestMs")}`);
  }
  if (limits.leaseMs + limits.maxRestMs > maxTimerMs) {
    const message = `${shown("leaseMs")} plus ${shown("maxRestMs")} must not pass ${maxTimerMs}`;
    throw new ReachError("INVALID_ARGUMENT", message);
  }
  if (limits.maxInlinePayloadBytes > limits.maxPayloadBytes) {
    const message = `${shown("maxInlinePayloadBytes")} must not pass ${shown("maxPayloadBytes")}`;
    throw new ReachError("INVALID_ARGUMENT", message);
  }
  if (limits.backoffMs > limits.maxBackoffMs) {
    throw new ReachError("INVALID_ARGUMENT", `${shown("backoffMs")} must not pass ${shown("maxBackoffMs")}`);
  }
  if (60_000 % limits.totalsStepMs !== 0) {
    throw new ReachError("INVALID_ARGUMENT", `${shown("totalsStepMs")} must divide a minute, as 1000 and 10000 do`);
  }
  return limits;
}
