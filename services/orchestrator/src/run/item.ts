// One run of a step's action, with what follows if it fails: a fallback, going on, or a halt.
import type { Action, Step } from "@agent-reach/config/workflows";
import type { FailureData } from "@agent-reach/protocol";
import { halt, mark } from "./failures.ts";
import { type Block, type Failed, type Moment, type Outcome, type Site, stopped } from "./frame.ts";
import { keys } from "./keys.ts";
import { errorValue } from "./scope.ts";
import { defaultConcurrency } from "./window.ts";

/** Of a step or an item that those after it can go on from. */
export interface Ending {
  state: "succeeded" | "failed";
  output: unknown;
  /** Also the one that a fallback made up for. */
  error: FailureData | undefined;
  after: readonly Moment[];
  /** The key of the child whose output it has, if that was a call. */
  call?: string | undefined;
}

export type Perform = (block: Block, action: Action, step: Step) => Outcome | Promise<Outcome>;

/** Undefined if its region halted, for its own failure or another's. */
export async function runItem(
  given: Block,
  step: Step,
  stepKey: string,
  perform: Perform,
): Promise<Ending | undefined> {
  const { run, region, scope } = given;
  const { fallback, compensate } = step;
  const key = run.journal.currentKey(given.key);
  const block = key === given.key ? given : { ...given, key };

  async function attempt(at: Block, action: Action, tolerable: boolean): Promise<Outcome> {
    const error = run.journal.tolerated.get(at.key);
    if (!error) {
      const outcome = await perform(at, action, step);
      return outcome.state === "failed" ? weather(at, key, tolerable, outcome) : outcome;
    }
    // The child that shows it may be an earlier run's.
    if (run.task.requestId !== run.task.id) await mark(at, "failed", error);
    return { state: "failed", error };
  }

  let outcome = await attempt(block, step.action, isTolerant(step));
  const error = outcome.state === "failed" ? outcome.error : undefined;
  if (error && fallback) {
    const second = { ...block, key: keys.fallback(key), scope: { ...scope, error: errorValue(error) } };
    outcome = await attempt(second, fallback, step.continueOnError === true);
    if (fallback.type === "value" && outcome.state === "succeeded") await mark(block, "done");
  }
  if (outcome.state === "stopped") return undefined;
  if (outcome.state === "failed") return { state: "failed", output: null, error: outcome.error, after: block.after };

  const { output, witness, after = block.after } = outcome;
  const call = (error ? fallback : step.action)?.type === "call" ? witness : undefined;
  if (!compensate || witness === undefined) return { state: "succeeded", output, error, after, call };
  const concurrency = step.concurrency ?? defaultConcurrency;
  const moment = { after, undo: { key, stepKey, witness, call: compensate, scope: { ...scope, output }, concurrency } };
  region.moments.push(moment);
  return { state: "succeeded", output, error, after: [moment], call };
}

export function isTolerant(step: Step): boolean {
  return step.fallback !== undefined || step.continueOnError === true;
}

/** Makes a failure at `site` final, so that no replay or retry can come to another outcome. `key` is its step's or item's. */
export async function weather(site: Site, key: string, tolerable: boolean, failed: Failed): Promise<Outcome> {
  if (!tolerable || site.region.halted) {
    await halt(site, key, failed);
    return stopped;
  }
  const error = { ...failed.error, handlerStack: undefined, cause: undefined };
  await site.run.journal.note({ type: "tolerated", key: site.key, error });
  if (!failed.shown) await mark(site, "failed", error);
  return { state: "failed", error };
}
