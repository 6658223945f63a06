// An agent's process. Its handlers do what their input says, and log when they start and end.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, PermanentError, RetryAfterError } from "agent-reach";
import { agentSlots, capabilities } from "../layout.mjs";
import { openLog } from "../log.mjs";
import { growTree } from "./durable.mjs";
import { failureOfRun, Jobs, summaryOf } from "./jobs.mjs";

const { name, life, folder, url } = JSON.parse(process.argv[2]);
const writer = `${name}.${life}`;
const log = openLog(folder, writer);
const deltaGapMs = 100;
let runs = 0;

/** The ways in which a run can end. An input's `plan` names one for each attempt, and later attempts succeed. */
const endings = {
  succeed: (run, task) => ({ run, id: task.id }),
  throw(run) {
    throw new Error(failureOfRun(run));
  },
  refuse(run) {
    throw new PermanentError(failureOfRun(run));
  },
  defer() {
    throw new RetryAfterError({ afterMs: 50 });
  },
  decline: (_, task) => task.decline("another instance's turn"),
};

async function work({ job, ms, plan, children, tree, tokens, told, file, deltas = 0 }, task) {
  const run = `${writer}#${++runs}`;
  const { id, attempt, requestId } = task;
  log("start", { job, run, id, attempt, requestId, tokens, told });
  if (tokens) task.usage({ outputTokens: tokens });
  const planned = plan?.[attempt - 1] ?? "succeed";
  if (children) await Promise.all(children.map((child) => new Jobs(task, log, { job, run }).complete(child)));
  if (tree) await growTree(tree, task, log, { job, run });
  // The wait ignores the task's signal, as the worst handlers do.
  if (file) await mesh.context.write({ type: "draft", retention: "transient" });
  if (ms) await sleep(ms);
  if (file) await mesh.context.write({ type: "copy", content: file });
  for (let number = 1; number <= deltas && !task.signal.aborted; number++) {
    task.emit(number);
    await sleep(deltaGapMs);
  }
  if (planned === "hang" && !task.signal.aborted) await once(task.signal, "abort");
  const how = planned === "hang" ? "succeed" : planned;
  log("end", { job, run, how });
  return endings[how](run, task);
}

/** The input of a task that `onComplete` starts. */
const asReport = (outcome) => ({
  job: `${outcome.labels.job}/report`,
  told: { id: outcome.id, ...summaryOf(outcome) },
});

const mesh = await connect({ url, identity: name });
await mesh.serve({
  name,
  concurrency: agentSlots,
  // Less than the slowest handlers need, so that a drain hands some back.
  drainTimeoutMs: 200,
  capabilities: Object.fromEntries(
    Object.entries(capabilities).map(([capability, { idempotent = false }]) => {
      const handler = (input, task) => work(capability === "chaos.report" ? asReport(input) : input, task);
      return [capability, { idempotent, handler }];
    }),
  ),
});
console.log("ready");
