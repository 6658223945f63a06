import { Jobs } from "./jobs.mjs";

/** What a durable handler does before its ending: steps, keyed children in any order, a sleep and a question. */
export async function growTree({ branches, sleepMs }, task, log, { job, run }) {
  const step = async (key) => {
    // Like a model's words, its result is never the same twice.
    const from = await task.step(key, () => {
      log("step", { job, key, run });
      return run;
    });
    log("recorded", { job, key, from });
    return from;
  };
  const brief = await step("brief");
  const jobs = new Jobs(task, log, { job, run });
  const inThisRunsOrder = task.attempt % 2 === 0 ? branches.toReversed() : branches;
  await Promise.all(
    inThisRunsOrder.map(async (child) => {
      await jobs.complete({ ...child, input: { ...child.input, brief } });
      await step(`after ${child.job}`);
    }),
  );
  await task.sleep(sleepMs);
  await task.ask("Go on?", { timeoutMs: 50, default: true });
  await step("summary");
}
