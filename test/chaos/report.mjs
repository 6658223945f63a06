import { hasGap } from "./check/streams.mjs";

const shownForEachRule = 5;

function countBy(items, keyOf) {
  const counts = {};
  for (const key of items.map(keyOf)) counts[key] = (counts[key] ?? 0) + 1;
  return Object.fromEntries(Object.entries(counts).sort());
}

/** The figures of a run. From `recordedSteps` on, they show whether the load and the faults reached what is checked. */
export function summarize(evidence, findings) {
  const jobs = [...evidence.jobs.values()];
  const tasks = jobs.filter(({ acknowledged }) => acknowledged);
  const { lost = 0, stuck = 0, ...violationsByRule } = countBy(findings, ({ rule }) => rule);
  const trees = tasks.filter(({ sent }) => sent?.waits && !sent.parent);
  const subjectsOf = (...rules) =>
    new Set(findings.filter(({ rule }) => rules.includes(rule)).map(({ subject }) => subject));
  const damagedRoots = new Set([...subjectsOf("lost", "stuck", "whole-tree")].map((name) => name.split("/")[0]));
  const total = (count) => jobs.reduce((sum, job) => sum + count(job), 0);
  return {
    tasks: tasks.length,
    faults: evidence.faults.length,
    restarts: evidence.restarts.length,
    lost,
    stuck,
    violations: findings.length - lost - stuck,
    violationsByRule,
    trees: trees.length,
    lostTrees: trees.filter(({ name }) => damagedRoots.has(name)).length,
    doubledChildren: [...subjectsOf("one-task")].filter((name) => evidence.job(name).sent?.parent).length,
    repeatedSteps: findings.filter(({ rule }) => rule === "step-once").length,
    recordedSteps: total(({ steps }) => steps?.size ?? 0),
    parkings: total(({ record }) => record?.attempts.filter(({ outcome }) => outcome === "parked").length ?? 0),
    streams: total(({ streamed }) => Number(streamed !== undefined)),
    streamsWithGaps: total(({ streamed }) => Number(hasGap(streamed))),
    notices: total(({ notices }) => notices?.heard.length ?? 0),
    faultsByKind: countBy(evidence.faults, ({ kind }) => kind),
    restartsByService: countBy(evidence.restarts, ({ target }) => target.replace(/-\d$/, "")),
    successesByLane: countBy(
      tasks.filter(({ succeeded }) => succeeded),
      ({ name }) => name.split(".")[0],
    ),
    outcomes: countBy(tasks, ({ outcome }) => (outcome ? (outcome.reason ?? "succeeded") : "none")),
    runs: total(({ runs }) => runs.length),
    supersededRuns: total(({ runs, currentRuns }) => runs.length - currentRuns.length),
    duplicates: total(({ acknowledgements }) => acknowledgements.filter(({ duplicate }) => duplicate).length),
    unacknowledged: total(({ sent, acknowledged }) => Number(sent !== undefined && !sent.parent && !acknowledged)),
  };
}

export function describeRun(summary, findings) {
  const examples = Object.keys(countBy(findings, ({ rule }) => rule))
    .flatMap((broken) => findings.filter(({ rule }) => rule === broken).slice(0, shownForEachRule))
    .map(({ rule, subject, message }) => `${rule}: ${subject}: ${message}`);
  const text = (value) =>
    typeof value === "object"
      ? Object.entries(value)
          .map((pair) => pair.join(" "))
          .join(", ")
      : `${value}`;
  const figures = Object.entries(summary)
    .filter(([, value]) => value !== undefined && text(value) !== "")
    .map(([name, value]) => `${name.padEnd(18)}${text(value)}`);
  return [...examples, ...figures].join("\n");
}
