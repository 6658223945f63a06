import { quote, ReachError } from "@agent-reach/protocol";
import { quietly } from "../caller/pending.ts";
import { type CurrentTask, runAsTask } from "../connection/current-task.ts";
import type { LineageChange } from "../connection/lineage.ts";
import { callback, name } from "../values/options.ts";
import { attemptOf, StepScope } from "./step-scope.ts";

export interface RecordedStep {
  /** As it reads after its journey as JSON. */
  result: unknown;
  entries: LineageChange | undefined;
}

/** Where the results of steps are kept. */
export interface StepLog {
  recall(task: CurrentTask, key: string): Promise<RecordedStep | undefined>;
  /** Gives the result as `recall` would. */
  record(task: CurrentTask, key: string, step: RecordedStep): Promise<unknown>;
}

/** Runs each step of a task once, however often its handler runs. */
export class Steps {
  readonly #log: StepLog;
  /** For each attempt, the steps that are under way or have succeeded. */
  readonly #begun = new WeakMap<CurrentTask, Map<string, Promise<unknown>>>();

  constructor(log: StepLog) {
    this.#log = log;
  }

  step(task: CurrentTask, key: string, work: () => unknown): Promise<unknown> {
    return quietly(this.#step(task, key, work));
  }

  /** Undefined if no step has been recorded under the key. */
  recall(task: CurrentTask, key: string): Promise<unknown> {
    return quietly(this.#recall(task, key));
  }

  async #step(task: CurrentTask, key: string, work: () => unknown): Promise<unknown> {
    checkKey("task.step", key, task);
    callback("the second argument of task.step", work);
    const begun = this.#begunBy(task);
    const earlier = begun.get(key);
    if (earlier) return join(task, earlier);
    const result = this.#run(new StepScope(task, key), work);
    begun.set(key, result);
    result.catch(() => begun.delete(key));
    return result;
  }

  async #recall(task: CurrentTask, key: string): Promise<unknown> {
    checkKey("task.recall", key, task);
    const earlier = this.#begunBy(task).get(key);
    if (earlier) return join(task, earlier).catch(() => undefined);
    return task.mayHaveRun ? (await this.#log.recall(task, key))?.result : undefined;
  }

  async #run(scope: StepScope, work: () => unknown): Promise<unknown> {
    const { key, outer } = scope;
    try {
      let step = outer.mayHaveRun ? await this.#log.recall(outer, key) : undefined;
      if (!step) {
        if (outer.ending) throw outer.ending;
        const result = await runAsTask(scope, work);
        const entries = scope.lineage.change();
        step = { result: await this.#log.record(outer, key, { result, entries }), entries };
      }
      if (step.entries) outer.lineage.merge(step.entries);
      outer.finishedStep();
      return step.result;
    } finally {
      scope.close();
    }
  }

  #begunBy(task: CurrentTask): Map<string, Promise<unknown>> {
    const attempt = attemptOf(task);
    const begun = this.#begun.get(attempt) ?? new Map();
    this.#begun.set(attempt, begun);
    return begun;
  }
}

function checkKey(owner: string, key: string, task: CurrentTask): void {
  name(`the key of ${owner}`, key);
  for (let scope = task; scope instanceof StepScope; scope = scope.outer) {
    if (scope.key === key) {
      const message = `the step ${quote(key)} asks for its own result; give the step inside it another key`;
      throw new ReachError("INVALID_ARGUMENT", message);
    }
  }
}

/** A step that waits for another must not keep the slot which that one's children need. */
function join(task: CurrentTask, step: Promise<unknown>): Promise<unknown> {
  return task instanceof StepScope ? step.finally(task.suspend(() => {}, undefined)) : step;
}
