import { holds } from "@agent-reach/config/expressions";
import type { Repeat, Step } from "@agent-reach/config/workflows";
import { cutErrorText, quote } from "@agent-reach/protocol";
import { compensate } from "./compensation.ts";
import { failureFrom, mark, refusal } from "./failures.ts";
import { type Block, type EndedSteps, type Outcome, stopped } from "./frame.ts";
import { keys } from "./keys.ts";
import { Region } from "./region.ts";
import { outputsOf, viewsOf } from "./scope.ts";

type RunSteps = (block: Block, steps: readonly Step[]) => Promise<EndedSteps | undefined>;

/** One whose failure the run can go on from fails as a nested workflow does: it first undoes its own steps. */
export async function repeatApart(block: Block, action: Repeat, runSteps: RunSteps): Promise<Outcome> {
  const { run, key } = block;
  const region = new Region(run.journal, key, block.region);
  const outcome = await repeat({ ...block, region }, action, runSteps);
  if (outcome.state === "failed" && !region.halted) await region.fail({ key, error: outcome.error });
  region.close();
  const { halt } = region;
  if (!halt) return outcome;
  const left = await compensate(run, region.moments);
  const where = halt.key === key ? "" : `step ${quote(halt.key)} failed: `;
  const undone = left.length > 0 ? `; could not compensate ${left.map(quote).join(", ")}` : "";
  return { state: "failed", error: { ...halt.error, message: cutErrorText(where + halt.error.message + undone) } };
}

export async function repeat(block: Block, { steps, until, max }: Repeat, runSteps: RunSteps): Promise<Outcome> {
  const { run, region, key, outer } = block;
  let { after } = block;
  let previous: unknown = null;
  for (let round = 1; round <= max; round++) {
    const scope = { ...block.scope, round, previous };
    const ended = await runSteps({ ...block, key: keys.round(key, round), scope, after }, steps);
    if (!ended) return stopped;
    after = Array.from(ended.values(), ({ moment }) => moment);
    previous = viewsOf(ended);
    try {
      if (!holds(until, { ...scope, steps: viewsOf([...outer, ...ended]) })) continue;
    } catch (error) {
      return failureFrom(run, error);
    }
    if (!region.halted) await mark(block, "done");
    return { state: "succeeded", output: outputsOf(ended), witness: keys.mark(key, "done"), after };
  }
  return refusal("MAX_ROUNDS", `\`${until}\` does not hold after round ${max}, which "max" makes the last`);
}
