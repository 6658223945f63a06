// What a `kind: Action` document means.
import { defaultLimits } from "@agent-reach/protocol";
import type { StageSpec } from "./kinds/action/middleware.ts";
import type { ActionSpec } from "./kinds/action.ts";
import type { Policy } from "./policies.ts";

export type { PersonalForm, StageSpec } from "./kinds/action/middleware.ts";

export interface Action extends Omit<ActionSpec, "input" | "output"> {
  /** JSON Schemas, as text. */
  inputSchema?: string | undefined;
  outputSchema?: string | undefined;
  idempotent: boolean;
  middleware: StageSpec[];
}

export function actionOf({ input, output, idempotent = false, middleware = [], ...rest }: ActionSpec): Action {
  return { ...rest, inputSchema: input, outputSchema: output, idempotent, middleware };
}

/**
 * Unless its policy says otherwise. It keeps a slow system from taking all of a bridge's slots, and since routers
 * enforce it, what waits stays in the queue, in order of priority. A task that awaits confirmation keeps its place
 * until it is parked, though it has no slot, so such an action has more.
 */
const defaultConcurrencyOf = ({ confirm }: Action): number => (confirm ? 2000 : 200);

/** An action's policy, with what the action itself implies wherever that is silent. */
export function policyFor(action: Action, policy: Policy = { defaults: {}, enforced: {}, limits: [] }): Policy {
  const { timeout } = action.http;
  // A request shows no progress, so the mesh's idle timeout would cut short one that is allowed longer.
  const patience = timeout !== undefined && { idleTimeoutMs: timeout + defaultLimits.idleTimeoutMs };
  const concurrency = policy.concurrency ?? defaultConcurrencyOf(action);
  return { ...policy, concurrency, defaults: { ...patience, ...policy.defaults } };
}
