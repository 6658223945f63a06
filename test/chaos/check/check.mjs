import { lost, stuck } from "./completion.mjs";
import { deliveryRules } from "./delivery.mjs";
import { concurrency, rate, tokens } from "./limits.mjs";
import { keyOrder, oneAtATime, sequenceRules } from "./order.mjs";
import { outcomeRules } from "./outcomes.mjs";
import { streamRules } from "./streams.mjs";
import { treeRules } from "./trees.mjs";
import { noticed } from "./unnoticed.mjs";

const forEachJob = (rule) =>
  function* (evidence) {
    for (const job of evidence.jobs.values()) for (const message of rule(job, evidence)) yield [job.name, message];
  };

const jobRules = Object.entries({
  ...outcomeRules,
  ...deliveryRules,
  ...sequenceRules,
  ...treeRules,
  ...streamRules,
  noticed,
});

export const rules = {
  lost,
  stuck,
  ...Object.fromEntries(jobRules.map(([name, rule]) => [name, forEachJob(rule)])),
  "key-order": keyOrder,
  "one-at-a-time": oneAtATime,
  concurrency,
  rate,
  tokens,
  capacity: ({ withoutSlot }) => withoutSlot.map((job) => [job, "this slot was not free after the run"]),
  crash: ({ crashes }) => crashes.map(({ member, how }) => [member, `it ended unasked (${how})`]),
};

/** Everything that is wrong, as `{ rule, subject, message }`. */
export function check(evidence) {
  return Object.entries(rules).flatMap(([rule, find]) =>
    Array.from(find(evidence), ([subject, message]) => ({ rule, subject, message })),
  );
}
