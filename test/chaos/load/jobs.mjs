// A job is one piece of work as its caller means it. Its name travels in its input, so the logs of callers and handlers
// can be matched with no help from the mesh's ids.
import { setTimeout as sleep } from "node:timers/promises";
import { now } from "../log.mjs";

const noticeGapMs = 200;
/** How long after the last notice's publishing a subscriber may hear of it. */
const noticePatienceMs = 60_000;

/** What a handler throws. The message comes back in the task's error, and so names the run that it came from. */
export const failureOfRun = (run) => `run ${run} failed`;

/**
 * An outcome as the logs hold it: the `run` that it came from, if any, and the `reason` unless it is a success.
 * A workflow's has the runs of its `parts` instead.
 */
export function summaryOf({ output, error }) {
  if (output?.parts) return { parts: output.parts };
  if (!error) return { run: output?.run ?? "none" };
  return { reason: error.reason, run: /run (\S+) failed/.exec(error.message)?.[1] };
}

export const settled = (promise) =>
  promise.then(
    (output) => ({ output }),
    (error) => ({ error }),
  );

/**
 * Sends jobs and logs all that becomes of them. A job is `{ job, capability, input, options, after, parts }`, where
 * `after` holds the `submit` results of its dependencies, and `parts` names the jobs that a workflow sends for it.
 * `sender` is a mesh, or the task of the `parent` job's run.
 */
export class Jobs {
  #sender;
  #log;
  #parent;

  constructor(sender, log, parent) {
    this.#sender = sender;
    this.#log = log;
    this.#parent = parent;
  }

  /** Gives `{ job, handle, ended }`, or undefined if it was not acknowledged. */
  async submit(work) {
    const { job } = work;
    const { output: handle, error } = await settled(this.#send("submit", work));
    if (error) return this.#refused(job, error);
    this.#log("stored", { job, id: handle.id, duplicate: handle.duplicate || undefined });
    return { job, handle, ended: settled(handle.result()).then((outcome) => this.#ended(job, handle.id, outcome)) };
  }

  /** Submits, and waits for the outcome. */
  async complete(work) {
    await (await this.submit(work))?.ended;
  }

  async call(work) {
    const outcome = await settled(this.#send("call", work));
    if (outcome.error?.reason === "UNAVAILABLE") this.#refused(work.job, outcome.error);
    else this.#ended(work.job, outcome.output?.id ?? outcome.error?.taskId, outcome);
  }

  async cancel({ job, handle }) {
    this.#log("cancel", { job });
    const { output: state } = await this.#try(job, "a cancel", handle.cancel());
    if (state) this.#log("state", { job, state });
  }

  /** Sends a stored job's idempotency key with other input. */
  async contradict({ job, capability, input, options }) {
    const other = { ...input, job: `${job}/contradicted` };
    const { error } = await settled(this.#sender.submit(capability, other, options));
    this.#log("contradicted", { job, reason: error?.reason });
  }

  /** Sends a job with an entry and a file, for its handler to copy, and logs what then builds on that entry. */
  async completeWithContext(work) {
    const { job } = work;
    const { context } = this.#sender;
    const { output: goal } = await this.#try(
      job,
      "a write of context",
      context.write({ type: "task_goal", content: job }),
    );
    if (!goal) return;
    const file = Buffer.from(job.repeat(100));
    await this.complete({ ...work, input: { ...work.input, file }, options: { ...work.options, context: goal.id } });
    for (;;) {
      const { output: entries, error } = await this.#try(job, "a read of context", context.descendants(goal.id));
      if (error?.reason === "UNAVAILABLE") continue;
      const describe = ({ type, content }) => (type === "copy" && !file.equals(content) ? "a wrong copy" : type);
      return this.#log("entries", { job, found: entries?.map(describe) ?? [error.reason] });
    }
  }

  /** Submits a job whose handler emits numbered deltas, and logs those that a watcher is given. */
  async completeWatched(work) {
    const stored = await this.submit(work);
    if (!stored) return;
    const attempts = {};
    const watch = async () => {
      for await (const { type, attempt, data } of stored.handle.watch()) {
        if (type === "state") continue;
        attempts[attempt] ??= [];
        attempts[attempt].push(type === "gap" ? -data.missed : data);
      }
    };
    await Promise.all([this.#try(work.job, "a watch", watch()), stored.ended]);
    this.#log("streamed", { job: work.job, attempts });
  }

  /** Publishes numbered notices on the job's name, logs those that a subscriber hears, and then sends the job. */
  async completeAfterNotices(work, count) {
    const { job } = work;
    const [published, unsure, heard] = [[], [], []];
    const from = now();
    const onError = (error) => this.#failed(job, "a subscription", error);
    const subscription = await this.#sender.subscribe(job, ({ data }) => heard.push(data), { onError }).catch(onError);
    if (!subscription) return;
    for (let number = 1; number <= count; number++, await sleep(noticeGapMs)) {
      const { error } = await this.#try(job, "a publish", this.#sender.publish(job, number));
      (error ? unsure : published).push(number);
    }
    const isBehind = () => published.length > 0 && !heard.includes(published.at(-1));
    for (let ms = 0; isBehind() && ms < noticePatienceMs; ms += noticeGapMs) await sleep(noticeGapMs);
    await subscription.close();
    this.#log("notices", { job, from, published, unsure, heard });
    await this.complete(work);
  }

  async #try(job, what, call) {
    const outcome = await settled(call);
    if (outcome.error) this.#failed(job, what, outcome.error);
    return outcome;
  }

  #failed(job, what, { reason, message }) {
    this.#log("error", { job, what, reason, message });
  }

  #send(method, { job, capability, input, options, after, parts }) {
    const waits = Boolean(parts ?? input?.children ?? input?.tree) || undefined;
    const ties = { parent: this.#parent?.job, after: after?.map(({ job }) => job), parts, waits };
    this.#log("sent", { job, capability, ...options, ...ties, deltas: input?.deltas });
    for (const part of parts ?? []) {
      this.#log("sent", {
        job: `${job}/${part}`,
        capability: "chaos.plain",
        maxAttempts: options.maxAttempts,
        parent: job,
      });
    }
    const dependencies = after && { dependsOn: after.map(({ handle }) => handle.id) };
    const labels = options.onComplete && { labels: { job } };
    return this.#sender[method](capability, { job, ...input }, { ...options, ...dependencies, ...labels });
  }

  #refused(job, { reason, message }) {
    this.#log("refused", { job, reason, message, run: this.#parent?.run });
  }

  #ended(job, id, outcome) {
    // An aborted handler's waits end with the abort's reason, which says nothing of its children.
    if (!this.#sender.signal?.aborted) this.#log("outcome", { job, id, ...summaryOf(outcome) });
  }
}
