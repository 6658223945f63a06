// The scheduler: which steps run, when, and over which items.
import { holds } from "@agent-reach/config/expressions";
import type { Action, Step } from "@agent-reach/config/workflows";
import { ask, compute, computeOnRecord, sleep } from "./actions.ts";
import { call } from "./call.ts";
import { failureFrom, mark } from "./failures.ts";
import type { Block, EndedStep, EndedSteps, Moment, Outcome, StepView } from "./frame.ts";
import { type Ending, isTolerant, runItem, weather } from "./item.ts";
import { keys } from "./keys.ts";
import { poll } from "./polls.ts";
import { repeat, repeatApart } from "./repeat.ts";
import { errorValue, itemsFrom, viewsOf } from "./scope.ts";
import { defaultConcurrency, slide } from "./window.ts";

/** The block's key is what the steps' keys begin with. Undefined if a halt kept some from ending; by then none runs. */
export async function runSteps(block: Block, steps: readonly Step[]): Promise<EndedSteps | undefined> {
  const ends = new Map<string, Promise<EndedStep | undefined>>();
  const places = new Map(steps.map(({ id }, at) => [id, at]));
  async function endsOf(ids: readonly string[]): Promise<EndedSteps | undefined> {
    const all = await Promise.all(ids.map((id) => ends.get(id)));
    return all.includes(undefined) ? undefined : new Map(ids.map((id, at) => [id, all[at] as EndedStep]));
  }
  async function whenReady(step: Step): Promise<EndedStep | undefined> {
    const needed = await endsOf(step.needs);
    if (!needed) return undefined;
    // It sees only the steps that it has waited for, since which others have ended depends on timing.
    const outer = new Map([...block.outer, ...needed]);
    const scope = { ...block.scope, steps: viewsOf(outer) };
    const begun = momentAfter(block, [...block.after, ...Array.from(needed.values(), ({ moment }) => moment)]);
    const calls = lastCalls(needed, places) ?? [block.upstream];
    const key = keys.step(block.key, step.id);
    return runStep({ ...block, key, scope, outer, after: [begun], upstream: calls.at(-1) }, step, calls);
  }
  // Each starts after this loop, so that it may need one that is listed later.
  for (const step of steps) ends.set(step.id, Promise.resolve(step).then(whenReady));
  return endsOf(steps.map(({ id }) => id));
}

type Calls = NonNullable<EndedStep["calls"]>;

/** Of the last of these steps that was a call. By the order of the file, since that of their ends differs between replays. */
function lastCalls(ended: EndedSteps, places: ReadonlyMap<string, number>): Calls | undefined {
  const called = [...ended].filter(([, { calls }]) => calls);
  return called.sort(([a], [b]) => (places.get(a) as number) - (places.get(b) as number)).at(-1)?.[1].calls;
}

async function runStep(block: Block, step: Step, upstream: Calls): Promise<EndedStep | undefined> {
  const { run, region, key, scope } = block;
  while (run.turns.usedUp()) await run.turns.next();
  let skipped: boolean;
  let items: readonly unknown[] | undefined;
  try {
    skipped = step.if !== undefined && !holds(step.if, scope);
    items = skipped || step.forEach === undefined ? undefined : itemsFrom(step.forEach, scope);
  } catch (thrown) {
    const failed = failureFrom(run, thrown);
    const known = run.journal.tolerated.has(key);
    if (!known && (await weather(block, key, step.continueOnError === true, failed)).state === "stopped") return;
    return end(block, { state: "failed", output: null, error: errorValue(failed.error) }, block.after);
  }
  if (skipped) {
    if (!region.halted) await mark(block, "skipped");
    return end(block, { state: "skipped", output: null, error: null }, block.after);
  }
  const ended = await (items ? runItems(block, step, items, upstream) : runOnce(block, step));
  const leftNoChild = items?.length === 0 || (step.action.type === "value" && !step.compensate);
  if (leftNoChild && ended?.view.state === "succeeded" && !region.halted) await mark(block, "done");
  return ended;
}

async function runOnce(block: Block, step: Step): Promise<EndedStep | undefined> {
  const ending = await runItem(block, step, block.key, perform);
  if (!ending) return undefined;
  const { state, output, error, after, call } = ending;
  return end(block, { state, output, error: error ? errorValue(error) : null }, after, [call]);
}

async function runItems(
  block: Block,
  step: Step,
  items: readonly unknown[],
  upstream: Calls,
): Promise<EndedStep | undefined> {
  if (!block.region.halted) await block.run.task.step(keys.items(block.key, items.length), () => null);
  const endings = new Array<Ending | undefined>(items.length).fill(undefined);
  // In a halted replay, the window closes by one at each item that had not finished. Fewer of those than it is wide can
  // come before an item that was started, so every such item is rejoined.
  await slide(items, step.concurrency ?? defaultConcurrency, async (item, index) => {
    while (block.run.turns.usedUp()) await block.run.turns.next();
    const own = { ...block, key: keys.item(block.key, index), scope: { ...block.scope, item, index } };
    // After as many items as it has, each is taken to work on the one in its own place.
    if (upstream.length === items.length) own.upstream = upstream[index];
    endings[index] = await runItem(own, step, block.key, perform);
    return endings[index] !== undefined;
  });
  if (!endings.every((ending) => ending !== undefined)) return undefined;
  const errors = endings.flatMap(({ error }, index) => (error ? { ...errorValue(error), index } : []));
  const view: StepView = {
    state: endings.some(({ state }) => state === "failed") ? "failed" : "succeeded",
    output: endings.map(({ output }) => output),
    error: errors.length > 0 ? { ...errors[0], items: errors } : null,
  };
  const after = [...block.after, ...endings.flatMap(({ after }) => (after === block.after ? [] : after))];
  return end(
    block,
    view,
    after,
    endings.map(({ call }) => call),
  );
}

function perform(block: Block, action: Action, step: Step): Outcome | Promise<Outcome> {
  const compensable = step.compensate !== undefined;
  switch (action.type) {
    case "call":
      return call(block, action, compensable);
    case "value":
      return (compensable && action !== step.fallback ? computeOnRecord : compute)(block, action);
    case "sleep":
      return sleep(block, action);
    case "ask":
      return ask(block, action);
    case "gather":
    case "decide":
      return poll(block, action);
    case "repeat":
      return (isTolerant(step) ? repeatApart : repeat)(block, action, runSteps);
  }
}

function end(block: Block, view: StepView, after: readonly Moment[], calls?: Calls): EndedStep {
  return { view, moment: momentAfter(block, after), calls: calls?.some(Boolean) ? calls : undefined };
}

function momentAfter({ region }: Block, after: readonly Moment[]): Moment {
  const moment = { after };
  region.moments.push(moment);
  return moment;
}
