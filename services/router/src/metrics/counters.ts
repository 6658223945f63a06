// What this replica has counted. Each thing is counted by one replica, so a sum over them all is right.
import { bucketOf, isBuiltIn, otherName } from "@agent-reach/protocol";
import { counter, type Distribution, histogram, type Labels, type Metric, type Sample } from "@agent-reach/service-kit";
import { type Histogram, RunningSums } from "../monitoring/sums.ts";
import { type Tally, tallyLimits } from "../monitoring/tally.ts";

interface Row {
  labels: Labels;
  sums: Readonly<RunningSums>;
}

/** Those of the tally's bounds that thresholds are most often set to. All of those would be 110 series for each capability. */
export const boundsMs: readonly number[] = [
  ...[5, 20, 100, 250, 500],
  ...[1, 2, 3, 5, 10, 20, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 10, 15, 30, 60, 360].map((minutes) => minutes * 60_000),
];

const lastBuckets = [...boundsMs.map(bucketOf), Number.POSITIVE_INFINITY];
const nothing = new RunningSums("", "");
const usualRefusals = ["INVALID_INPUT", "QUEUE_FULL"];

/** `known` has each namespace's capabilities. They are shown at 0, since a rate misses whatever a series begins with. */
export function countersOf(tally: Tally, known: ReadonlyMap<string, Iterable<string>>): Metric[] {
  const rows = rowsOf(tally, known);
  const ofTasks = rows.filter(({ labels }) => labels.capability !== "");
  const ofContext = rows.flatMap(({ labels: { namespace = "", capability }, sums }) =>
    capability === "" ? [{ labels: { namespace }, sums }] : [],
  );
  const plain = (read: (sums: Row["sums"]) => number): Sample[] =>
    ofTasks.map(({ labels, sums }) => ({ labels, value: read(sums) }));
  function* times(name: "wait" | "run"): Generator<[Labels, Distribution]> {
    for (const { labels, sums } of ofTasks) yield [labels, coarser(sums[name])];
  }
  return [
    counter(
      "reach_tasks_submitted_total",
      "Tasks that were stored.",
      plain((sums) => sums.submitted),
    ),
    counter(
      "reach_tasks_refused_total",
      "Submits that made no task.",
      split(ofTasks, "reason", ({ refusals }, { capability }) => ({
        ...Object.fromEntries(
          (capability === otherName ? ["UNKNOWN_CAPABILITY"] : usualRefusals).map((one) => [one, 0]),
        ),
        ...Object.fromEntries(refusals),
      })),
    ),
    counter(
      "reach_tasks_routed_total",
      "Tasks that an agent took, and those that were refused or gave up for want of one.",
      split(ofTasks, "result", ({ found, unfound }) => ({ found, unfound })),
    ),
    counter(
      "reach_tasks_ended_total",
      "Tasks by their final state.",
      split(ofTasks, "outcome", ({ succeeded, failed, timedOut, canceled }) => ({
        succeeded,
        failed,
        timed_out: timedOut,
        canceled,
      })),
    ),
    counter(
      "reach_attempts_total",
      "Attempts that have ended.",
      split(ofTasks, "outcome", (sums) => sums.outcomes),
    ),
    counter(
      "reach_retries_total",
      "Attempts after which the task was tried again.",
      plain((sums) => sums.retries),
    ),
    counter(
      "reach_dead_letters_added_total",
      "Tasks that became dead letters.",
      plain((sums) => sums.deadLetters),
    ),
    counter(
      "reach_tokens_total",
      "Tokens that handlers reported.",
      split(ofTasks, "direction", (sums) => ({ input: sums.inputTokens, output: sums.outputTokens })),
    ),
    counter(
      "reach_cost_total",
      "Cost that handlers reported, in the mesh's currency.",
      plain((sums) => sums.cost),
    ),
    histogram(
      "reach_task_wait_seconds",
      "From when a task was queued until an agent first took it.",
      boundsMs,
      times("wait"),
    ),
    histogram("reach_attempt_duration_seconds", "How long attempts ran.", boundsMs, times("run")),
    counter(
      "reach_context_reads_total",
      "Reads and searches of context, by whether they found something.",
      split(ofContext, "result", (sums) => ({ hit: sums.contextHits, miss: sums.contextMisses })),
    ),
  ];
}

function rowsOf(tally: Tally, known: ReadonlyMap<string, Iterable<string>>): Row[] {
  const rows = new Map<string, Row>();
  const add = (namespace: string, capability: string, sums: Row["sums"]): void => {
    const key = JSON.stringify([namespace, capability]);
    if (!rows.has(key)) rows.set(key, { labels: { namespace, capability }, sums });
  };
  for (const sums of tally.running()) add(sums.namespace, sums.capability, sums);
  for (const [namespace, capabilities] of known) {
    for (const capability of ["", otherName, ...[...capabilities].filter((name) => !isBuiltIn(name))]) {
      if (rows.size < tallyLimits.capabilities) add(namespace, capability, nothing);
    }
  }
  return [...rows.values()];
}

function* split(
  rows: readonly Row[],
  label: string,
  read: (sums: Row["sums"], labels: Labels) => Readonly<Record<string, number>>,
): Generator<Sample> {
  for (const { labels, sums } of rows) {
    for (const [name, value] of Object.entries(read(sums, labels))) yield { labels, variant: { [label]: name }, value };
  }
}

function coarser({ counts, sumMs }: Histogram): Distribution {
  let bucket = 0;
  const merged = lastBuckets.map((last) => {
    let sum = 0;
    while (bucket <= last && bucket < counts.length) sum += counts[bucket++] ?? 0;
    return sum;
  });
  return { counts: merged, sumMs };
}
