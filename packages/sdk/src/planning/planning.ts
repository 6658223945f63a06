import { doCapability, type Plan, type PlanRequest, ReachError } from "@agent-reach/protocol";
import type { TaskOptions } from "../caller/task-options.ts";
import { isRecord, text as textRule } from "../values/options.ts";

export type { Plan };

/** Each is a task of `reach.do`, which the orchestrator runs with the model that its operator has set. */
export interface Planning {
  /**
   * Has a model plan a request in plain words, from the capabilities that this caller may use, runs the plan and gives
   * its output. `budget` and `allow` bind the planning and every step. The options that choose an agent are refused.
   */
  do(text: string, options?: TaskOptions): Promise<unknown>;

  /** Gives such a plan, checked, and runs nothing. */
  plan(text: string, options?: TaskOptions): Promise<Plan>;
}

export function planning(
  call: (capability: string, input: PlanRequest, options: TaskOptions | undefined) => Promise<unknown>,
): Planning {
  async function ask(request: PlanRequest, options: TaskOptions | undefined): Promise<unknown> {
    textRule("the request", request.text);
    if (isRecord(options) && "dryRun" in options) {
      throw new ReachError(
        "INVALID_ARGUMENT",
        'there is no option "dryRun"; mesh.plan(text) gives the plan and runs nothing',
      );
    }
    return call(doCapability, request, options);
  }
  return {
    do: (text, options) => ask({ text }, options),
    plan: (text, options) => ask({ text, dryRun: true }, options) as Promise<Plan>,
  };
}
