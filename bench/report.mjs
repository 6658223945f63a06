/** Each is one figure of one load, for one contender over another. */
const ratios = {
  throughputRatio: ["calls", "callsPerSecond", "one-router", "bullmq"],
  twoRouterRatio: ["calls", "callsPerSecond", "two-routers", "bullmq"],
  latencyRatio: ["calls", "medianMs", "one-router", "bullmq"],
  bulkRatio: ["bulk", "tasksPerSecond", "one-router", "bullmq"],
  twoRouterBulkRatio: ["bulk", "tasksPerSecond", "two-routers", "bullmq"],
  streamRatio: ["streams", "p99Ms", "one-router", "bullmq"],
  twoRouterStreamRatio: ["streams", "p99Ms", "two-routers", "bullmq"],
  devStartRatio: ["start", "devMs", "reach", "bare"],
  callStartRatio: ["start", "callMs", "reach", "bare"],
  tokenRatio: ["calls", "callsPerSecond", "one-router", "no-tokens"],
  sampledRatio: ["calls", "callsPerSecond", "sampled", "unobserved"],
  allSpansRatio: ["calls", "callsPerSecond", "all-spans", "unobserved"],
  adaptiveRatio: ["calls", "callsPerSecond", "adaptive", "least-active"],
  pythonRatio: ["calls", "callsPerSecond", "python", "one-router"],
  pythonPlainRatio: ["calls", "callsPerSecond", "python-plain", "one-router"],
  otherRatio: ["calls", "callsPerSecond", "one-router", "other"],
};

/** A ratio is left out if one of its contenders did not run. */
export function ratiosOf(results) {
  const entries = Object.entries(ratios).flatMap(([name, [load, figure, ...sides]]) => {
    const [over, under] = sides.map((side) => results[load]?.[side]?.[figure]);
    return over && under ? [[name, over / under]] : [];
  });
  return Object.fromEntries(entries);
}

/** `rows` has a label for each figure. One that is given by process takes a row for the sum, and one for each. */
export function tableOf(results, rows) {
  const columns = Object.values(results);
  const line = (label, cells) => label.padEnd(34) + cells.map((cell) => cell.padStart(13)).join("");
  const row = (label, values) =>
    line(
      label,
      values.map((value) => value?.toFixed(value < 100 ? 2 : 0) ?? "-"),
    );
  const lines = Object.entries(rows).flatMap(([figure, label]) => {
    const values = columns.map((result) => result[figure]);
    if (typeof values[0] === "number") return row(label, values);
    const sums = values.map((parts = {}) => Object.values(parts).reduce((sum, part) => sum + part, 0));
    const names = new Set(values.flatMap((parts = {}) => Object.keys(parts)));
    const partsOf = (name) => values.map((parts) => parts?.[name]);
    return names.size > 0 ? [row(label, sums), ...[...names].map((name) => row(`  ${name}`, partsOf(name)))] : [];
  });
  return [line("", Object.keys(results)), ...lines].join("\n");
}
