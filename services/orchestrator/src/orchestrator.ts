import { doCapability, messageOf, residents } from "@agent-reach/protocol";
import { type ResidentOptions, type Role, startResident } from "@agent-reach/resident";
import { readModelEndpoint, type Service } from "@agent-reach/service-kit";
import { handlerOf } from "./handler.ts";
import { doHandler } from "./planner/handler.ts";
import { readModelSettings } from "./planner/settings.ts";

export interface OrchestratorOptions extends ResidentOptions {
  /** For the `REACH_PLANNER_` settings. */
  env: NodeJS.ProcessEnv;
}

export function startOrchestrator({ env, ...options }: OrchestratorOptions): Service {
  readModelEndpoint(env, "REACH_PLANNER");
  try {
    readModelSettings(env);
  } catch (error) {
    // Workflows must run all the same, and in a whole mesh this is long after the start.
    options.log.warn(`the planner has no model: ${messageOf(error)}`);
  }
  const role: Role = {
    resident: residents.orchestrator,
    description: "Runs the namespace's workflows",
    // A run holds a slot only between its waits, so this bounds how many start in one turn, and not how many there are.
    concurrency: 64,
    settleIn(home) {
      const plans = doHandler(home, env);
      return {
        // A run that starts again repeats no step, so even one that is exactly once may be parked.
        repeatable: () => true,
        handlerOf: (name) => (name === doCapability ? plans : handlerOf(name, home)),
      };
    },
  };
  return startResident(role, options);
}
