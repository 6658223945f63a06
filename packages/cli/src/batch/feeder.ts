import { backoffMs, type FailureData, hasReason, pause, ReachError, toFailure } from "@agent-reach/protocol";
import type { Mesh, SubmitManyOptions } from "@agent-reach/sdk";
import { JsonText } from "@agent-reach/sdk/verbatim";
import type { Input, InputLine } from "./input.ts";
import { LineKeys } from "./line-keys.ts";
import type { Progress } from "./progress.ts";
import type { Spool } from "./spool.ts";

/** A line's task, or why it has none. */
export type Receipt = { line: number; id: string } | { line: number; refusal: FailureData };

export interface Job {
  mesh: Mesh;
  name: string;
  capability: string;
  options: SubmitManyOptions;
  retryFailed: boolean;
  progress: Progress;
}

type KeyedLine = InputLine & { key: string };

/** Submits every line, and writes a receipt for each, in order. */
export async function feed(job: Job, input: Input, receipts: Spool<Receipt>): Promise<void> {
  const lineKeys = new LineKeys(input.count);
  const feeder = new Feeder(job);
  await updateBudget(job);
  for await (const chunk of input.lines.read()) {
    const lines = chunk.map((line) => ({ ...line, key: lineKeys.next(line.digest) }));
    if (job.retryFailed) await retryFailed(job, lines);
    await feeder.submit(lines, receipts);
  }
  receipts.end();
}

/** Lines that the batch already has store nothing, and so would not bring a new budget. */
async function updateBudget({ mesh, name, options: { budget } }: Job): Promise<void> {
  if (budget) await onEarlierRun(() => mesh.batch(name).setBudget(budget));
}

/** By key, since the batch may also have items whose lines were corrected or removed. */
async function retryFailed({ mesh, name, progress }: Job, lines: KeyedLine[]): Promise<void> {
  const keys = lines.map(({ key }) => key);
  const outcome = await onEarlierRun(() => mesh.batch(name).retryFailed({ canceled: true, keys }));
  progress.retried += outcome?.retried ?? 0;
  if (outcome?.error) progress.explain("retry", `some lines cannot run again: ${outcome.error.message}`);
}

/** Waits out an outage, and gives undefined if the batch does not exist yet. */
async function onEarlierRun<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (hasReason(error, "NOT_FOUND")) return undefined;
      // The SDK has paused between its own tries.
      if (!hasReason(error, "UNAVAILABLE")) throw error;
    }
  }
}

class Feeder {
  readonly #job: Job;
  /** How many lines to send at once. It shrinks to what a full queue takes. */
  #window = Number.POSITIVE_INFINITY;
  #pauses = 0;

  constructor(job: Job) {
    this.#job = job;
  }

  async submit(lines: KeyedLine[], receipts: Spool<Receipt>): Promise<void> {
    const answered = new Map<KeyedLine, Receipt>();
    for (let left = lines; left.length > 0; ) {
      // On an ordering key, a line that found room must not pass one that found none.
      const window = left.slice(0, this.#job.options.orderingKey ? 1 : this.#window);
      await this.#send(
        window.filter((line) => !answered.has(line)),
        answered,
      );
      const unanswered = left.findIndex((line) => !answered.has(line));
      const done = unanswered < 0 ? left : left.slice(0, unanswered);
      if (done.length > 0) await receipts.write(done.map((line) => answered.get(line) as Receipt));
      left = left.slice(done.length);
    }
  }

  /** Those that must be sent again get no receipt. */
  async #send(lines: KeyedLine[], answered: Map<KeyedLine, Receipt>): Promise<void> {
    const { mesh, name, capability, options, progress } = this.#job;
    const items = lines.map(({ key, json }) => ({ capability, key, input: new JsonText(json) }));
    const answers = await mesh.submitMany(items, { ...options, batch: name });
    const passing: ReachError[] = [];
    for (const [index, answer] of answers.entries()) {
      const sent = lines[index] as KeyedLine;
      const { line } = sent;
      if (!(answer instanceof ReachError)) {
        answered.set(sent, { line, id: answer.id });
        if (answer.duplicate) progress.known++;
      } else if (answer.reason === "IDEMPOTENCY_CONFLICT" && answer.taskId) {
        // The key says that it is the same input, so only its layout differs.
        answered.set(sent, { line, id: answer.taskId });
        progress.known++;
      } else if (answer.reason === "INVALID_INPUT" || answer.reason === "TOO_LARGE") {
        answered.set(sent, { line, refusal: { ...toFailure(answer), taskId: undefined } });
      } else if (answer.retryable) passing.push(answer);
      else throw answer;
    }
    const taken = lines.length - passing.length;
    progress.submitted += taken;
    if (taken > 0) this.#pauses = 0;
    const [obstacle] = passing;
    this.#window = obstacle ? 2 * taken + 1 : 2 * this.#window;
    if (!obstacle) return;
    progress.explain(obstacle.reason, `pausing until the mesh takes more: ${obstacle.message}`);
    await pause(backoffMs(++this.#pauses, 20, 1000));
  }
}
