// Rules on durable handlers and workflows. Each yields what is wrong with one job.

/** A step's result names the run that made it. An earlier run may have called its function too, and been cut short. */
function* stepOnce({ name, steps, runs, sent }, { jobs }) {
  const attemptOf = (named) => runs.find(({ run }) => run === named)?.attempt;
  for (const [key, { ranIn, results }] of steps ?? []) {
    const [from] = results;
    if (results.size > 1) yield `its step "${key}" gave the results of ${[...results].join(" and ")}`;
    else if (from && ranIn.filter((run) => attemptOf(run) >= attemptOf(from)).length > 1) {
      yield `its step "${key}" was recorded by ${from}, and ran in ${ranIn.join(", ")}`;
    }
  }
  const used = jobs.get(sent?.parent)?.outcome?.parts?.[name.split("/").at(-1)];
  const later = runs.filter(({ attempt }) => attempt > attemptOf(used));
  if (later.length > 0) yield `its workflow used the result of ${used}, and ${later[0].run} ran it again`;
}

/** A workflow's output is made of the outcomes that its steps really have. */
function* wholeTree({ name, sent, succeeded, outcome }, { jobs }) {
  if (!succeeded) return;
  for (const part of sent?.parts ?? []) {
    const [used, real] = [outcome.parts?.[part], jobs.get(`${name}/${part}`)?.outcome];
    if (!real || real.reason || real.run !== used) yield `it has ${used} for "${part}", which did not end so`;
  }
}

export const treeRules = { "step-once": stepOnce, "whole-tree": wholeTree };
