import { residents } from "@agent-reach/protocol";
import { type ResidentOptions, type Role, startResident } from "@agent-reach/resident";
import type { Service } from "@agent-reach/service-kit";
import { handlerOf } from "./handler.ts";

const role: Role = {
  resident: residents.orchestrator,
  description: "Runs the namespace's workflows",
  // A run holds a slot only between its waits, so this bounds how many start in one turn, and not how many there are.
  concurrency: 64,
  settleIn: (home) => ({
    // A run that starts again repeats no step, so even one that is exactly once may be parked.
    repeatable: () => true,
    handlerOf: (name) => handlerOf(name, home),
  }),
};

export interface OrchestratorOptions extends ResidentOptions {
  /** For the `REACH_PLANNER_` settings. */
  env: NodeJS.ProcessEnv;
}

export function startOrchestrator(options: OrchestratorOptions): Service {
  return startResident(role, options);
}
