import { inFlight } from "./contenders.mjs";

/** Ours over BullMQ's, and over our own in other set-ups. A ratio is left out if one of its contenders did not run. */
export function ratiosOf(results) {
  const {
    bullmq,
    "one-router": one,
    "two-routers": two,
    "no-tokens": open,
    observed,
    "all-spans": allSpans,
    "least-active": leastActive,
    adaptive,
    python,
    "python-plain": plain,
    other,
  } = results;
  return {
    throughputRatio: bullmq && one && one.callsPerSecond / bullmq.callsPerSecond,
    twoRouterRatio: bullmq && two && two.callsPerSecond / bullmq.callsPerSecond,
    latencyRatio: bullmq && one && one.medianMs / bullmq.medianMs,
    tokenRatio: open && one && one.callsPerSecond / open.callsPerSecond,
    observedRatio: observed && one && observed.callsPerSecond / one.callsPerSecond,
    allSpansRatio: allSpans && one && allSpans.callsPerSecond / one.callsPerSecond,
    adaptiveRatio: leastActive && adaptive && adaptive.callsPerSecond / leastActive.callsPerSecond,
    pythonRatio: python && one && python.callsPerSecond / one.callsPerSecond,
    pythonPlainRatio: plain && one && plain.callsPerSecond / one.callsPerSecond,
    otherRatio: other && one && one.callsPerSecond / other.callsPerSecond,
  };
}

export function tableOf(results) {
  const columns = Object.values(results);
  const line = (label, cells) => label.padEnd(34) + cells.map((cell) => cell.padStart(13)).join("");
  const row = (label, digits, pick) =>
    line(
      label,
      columns.map((result) => pick(result)?.toFixed(digits) ?? "-"),
    );
  const processes = new Set(columns.flatMap((result) => Object.keys(result.cpuMicrosecondsPerCall)));
  const total = (result) => Object.values(result.cpuMicrosecondsPerCall).reduce((sum, time) => sum + time, 0);
  return [
    line("", Object.keys(results)),
    row(`calls/s at ${inFlight} in flight`, 0, (result) => result.callsPerSecond),
    row("  with a wait for history of, ms", 0, (result) => result.historyLagMs),
    row("median at 1 in flight, ms", 2, (result) => result.medianMs),
    row("p99 at 1 in flight, ms", 2, (result) => result.p99Ms),
    ...(processes.size > 0 ? [row(`CPU a call at ${inFlight} in flight, µs`, 1, total)] : []),
    ...[...processes].map((name) => row(`  ${name}`, 1, (result) => result.cpuMicrosecondsPerCall[name])),
  ].join("\n");
}
