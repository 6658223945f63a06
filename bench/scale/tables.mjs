// The figures as the tables of docs/capacity.md.

const processes = {
  router: "Routers",
  redis: "Redis",
  registry: "Registry",
  "context-hub": "Hub",
  postgres: "Postgres",
  nats: "NATS",
};

function shown(value) {
  const maximumFractionDigits = Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 10 ? 1 : 2;
  return value.toLocaleString("en", { maximumFractionDigits });
}

const labelOf = ({ name }) => name.trim().replace(/\d{4,}/g, (digits) => shown(Number(digits)));
const judged = ({ value, atMost, atLeast }) =>
  value > atMost || value < atLeast ? `**${shown(value)}**` : shown(value);
const boundOf = ({ atMost, atLeast }) =>
  atMost ? `at most ${shown(atMost)}` : atLeast ? `at least ${shown(atLeast)}` : "";

function tableOf(head, rows) {
  if (rows.length === 0) return [];
  const line = (cells) => `| ${cells.join(" | ")} |`;
  return [line(head), `|---|${"--:|".repeat(head.length - 1)}`, ...rows.map(line)].join("\n");
}

export function tablesOf(results) {
  const figures = Object.values(results).flat();
  // Each is the four figures that `compare` gives.
  const comparisons = figures.flatMap(({ compares }, at) => (compares ? [figures.slice(at - 2, at + 2)] : []));
  const others = figures.filter((figure) => !figure.byProcess && !comparisons.flat().includes(figure));
  return [
    tableOf(
      ["What grows", "From", "To", "µs a task, before", "After", "Ratio", "A router's peak, MB"],
      comparisons.map(([usual, large, ratio, peak]) => [
        ratio.compares,
        ...[usual.size, large.size, usual.value, large.value].map(shown),
        ...[ratio, peak].map(judged),
      ]),
    ),
    tableOf(
      ["Figure", "Measured", "Bound"],
      others.map((figure) => [labelOf(figure), judged(figure), boundOf(figure)]),
    ),
    tableOf(
      ["CPU time", "All", ...Object.values(processes)],
      figures
        .filter(({ byProcess }) => byProcess)
        .map((figure) => [
          labelOf(figure),
          ...[figure.value, ...Object.keys(processes).map((kind) => figure.byProcess[kind])].map(shown),
        ]),
    ),
  ]
    .flat()
    .join("\n\n");
}
