import { frameBytes, maxDependencies, quote, ReachError } from "@agent-reach/protocol";
import type { CurrentTask } from "../connection/current-task.ts";
import { withCurrentSpan } from "../telemetry/option.ts";
import { checkOptions, listOf, mistyped, name, type Rule, record, withDefaults } from "../values/options.ts";
import type { Caller } from "./caller.ts";
import { type Joining, parentFor } from "./draft.ts";
import type { EarlyOutputs } from "./early-outputs.ts";
import { Handle } from "./handle.ts";
import { ItemGraph, type ItemResult } from "./item-graph.ts";
import { dependency, type SubmitManyOptions, type TaskOptions, type TaskRequest, taskRules } from "./task-options.ts";

/** Enough unanswered frames to keep a router busy. No more items are drawn until some are answered. */
const windowBytes = 8 * frameBytes;

const keyOrDependency: Rule = (what, value) => (typeof value === "string" ? name : dependency)(what, value);
const dependsOn = listOf(keyOrDependency, maxDependencies);
const { key: _, idempotencyKey: __, ...defaultRules } = taskRules;
const sharedRules = { ...defaultRules, batch: name };

export async function submitMany(
  caller: Caller,
  items: Iterable<TaskRequest> | AsyncIterable<TaskRequest>,
  options: SubmitManyOptions = {},
  task?: CurrentTask,
): Promise<ItemResult[]> {
  if (typeof items !== "object" || !items || !(Symbol.iterator in items || Symbol.asyncIterator in items)) {
    throw mistyped("the items of submitMany", items, "an array or another iterable of { capability, input }");
  }
  checkOptions("submitMany", options, sharedRules);
  if (options.budget !== undefined && options.batch === undefined) {
    const advice = 'name one with "batch", or give each item a "budget" of its own';
    throw new ReachError(
      "INVALID_ARGUMENT",
      `the budget of submitMany is that of its batch, and it has none; ${advice}`,
    );
  }
  return caller.inSeries((early) =>
    sendAll(items, new Run(caller, withCurrentSpan(options) as SubmitManyOptions, task, early)),
  );
}

async function sendAll(items: Iterable<TaskRequest> | AsyncIterable<TaskRequest>, run: Run): Promise<ItemResult[]> {
  try {
    if (Symbol.asyncIterator in items) {
      for await (const item of items) if (!run.add(item)) await run.inFlightAtMost(windowBytes / 2);
    } else {
      // With no await between them, the items take their places on their ordering keys before any later submit.
      for (const item of items) if (!run.add(item)) await run.inFlightAtMost(windowBytes / 2);
    }
    run.graph.close();
  } finally {
    await run.inFlightAtMost(0);
  }
  const advice = "and the items that they wait for form a cycle; take one of them out of dependsOn";
  run.graph.refuseHeld((waitsFor) => new ReachError("DEADLOCK", `it waits for ${waitsFor}, ${advice}`));
  return run.results;
}

/** One `submitMany` under way. */
class Run {
  readonly results: ItemResult[] = [];
  readonly graph = new ItemGraph();
  readonly #caller: Caller;
  readonly #defaults: TaskOptions;
  readonly #batch: Joining;
  readonly #task: CurrentTask | undefined;
  readonly #early: EarlyOutputs;
  #bytesInFlight = 0;
  #wake = (): void => {};
  /** Set once an item has waited its whole minute in vain, so that the rest do not each wait theirs. */
  #outage: ReachError | undefined;

  constructor(
    caller: Caller,
    { batch, budget, ...defaults }: SubmitManyOptions,
    task: CurrentTask | undefined,
    early: EarlyOutputs,
  ) {
    this.#early = early;
    this.#caller = caller;
    this.#defaults = defaults;
    this.#batch = { name: batch, budget: budget && { ...budget }, series: early.series };
    this.#task = task;
  }

  /** False when the window is full. */
  add(item: TaskRequest): boolean {
    const index = this.results.length++;
    let claimed: string | undefined;
    const settle = (result: ItemResult): void => {
      this.results[index] = result;
      if (claimed !== undefined) this.graph.answer(claimed, result);
    };
    refusing(settle, () => {
      record("an item of submitMany", item);
      const { capability, input, ...own } = item;
      const options = withDefaults(this.#defaults, own);
      if (options.key !== undefined) claimed = this.#claim(options.key, options);
      if (options.dependsOn !== undefined) dependsOn('option "dependsOn" of a task', options.dependsOn);
      const send = (resolved: TaskOptions): void =>
        refusing(settle, () => this.#send(capability, input, resolved, settle));
      this.graph.add({ options, send, refuse: settle });
    });
    return this.#bytesInFlight <= windowBytes;
  }

  async inFlightAtMost(bytes: number): Promise<void> {
    while (this.#bytesInFlight > bytes) await new Promise<void>((resolve) => (this.#wake = resolve));
  }

  /** Undefined for a key that an earlier item has, where the mesh takes the two for one task. */
  #claim(key: string, options: TaskOptions): string | undefined {
    name('option "key" of a task', key);
    if (this.graph.claim(key)) return key;
    if (this.#batch.name !== undefined || parentFor(this.#task, options)) return undefined;
    throw new ReachError("INVALID_ARGUMENT", `an earlier item has the key ${quote(key)}; give each its own`);
  }

  #send(capability: string, input: unknown, options: TaskOptions, settle: (result: ItemResult) => void): void {
    if (this.#outage) throw this.#outage;
    const answered = (result: ItemResult): void => {
      this.#bytesInFlight -= bytes;
      if (result instanceof ReachError && result.reason === "UNAVAILABLE") {
        const message = `it was never sent, as an earlier item failed: ${result.message}`;
        this.#outage ??= new ReachError("UNAVAILABLE", message);
      }
      if (result instanceof Handle) this.#early.expect(result);
      settle(result);
      this.#wake();
    };
    const bytes = this.#caller.start(capability, input, options, this.#task, answered, answered, this.#batch);
    this.#bytesInFlight += bytes;
  }
}

/** A bad item fails alone. */
function refusing(refuse: (error: ReachError) => void, work: () => void): void {
  try {
    work();
  } catch (error) {
    if (!(error instanceof ReachError)) throw error;
    refuse(error);
  }
}
