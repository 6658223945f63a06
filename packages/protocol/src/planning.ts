// What callers, routers and orchestrators must agree on about a request in plain words.
import { ReachError } from "./errors.ts";
import { isObject } from "./json-object.ts";
import { quote } from "./names.ts";

/** A request is a task of this capability, which only orchestrators run. */
export const doCapability = "reach.do";
/** So that all of it fits in one search for capabilities. */
export const maxRequestBytes = 8 * 1024;

/** The input of `reach.do`. */
export interface PlanRequest {
  text: string;
  /** Its output is then the plan, and nothing is run. */
  dryRun?: boolean | undefined;
}

/** A workflow that the planner wrote, and that has passed its checks. */
export interface Plan {
  /** The capability that it becomes if it is applied. */
  name: string;
  /** All that its steps call, by name. */
  capabilities: string[];
  /** As a file for `reach apply`. */
  yaml: string;
}

/** The data of a request's progress events. A replay sends the plan again. */
export interface PlanProgress {
  plan?: Plan | undefined;
  /** For people: why the plan is slow to come. */
  note?: string | undefined;
}

/** The `code` of a request that fails before its plan runs. */
export type PlanFailure = "NO_MODEL" | "MODEL_FAILED" | "NO_PLAN" | "INVALID_PLAN" | "BUDGET_EXCEEDED";

export function checkedPlanRequest(input: unknown): PlanRequest {
  const invalid = (fault: string): ReachError =>
    new ReachError("INVALID_INPUT", `the input of "${doCapability}" ${fault}`);
  const { text, dryRun, ...rest } = isObject(input) ? input : {};
  if (typeof text !== "string" || text.trim() === "") throw invalid('has no text; give { "text": "what you want" }');
  if (dryRun !== undefined && typeof dryRun !== "boolean") throw invalid('has a "dryRun" that is not true or false');
  // Above all a misspelt "dryRun", which would run the plan.
  const [stray] = Object.keys(rest);
  if (stray !== undefined) throw invalid(`has ${quote(stray)}; give only "text" and "dryRun"`);
  const bytes = Buffer.byteLength(text);
  if (bytes <= maxRequestBytes) return { text, dryRun };
  throw new ReachError("TOO_LARGE", `the request is ${bytes} bytes, and the limit is ${maxRequestBytes}; shorten it`);
}
