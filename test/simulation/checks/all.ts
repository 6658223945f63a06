import type { Scene } from "../scene.ts";
import * as alerts from "./alerts.ts";
import * as always from "./always.ts";
import * as answers from "./answers.ts";
import * as attempts from "./attempts.ts";
import * as budgets from "./budgets.ts";
import * as deadlocks from "./deadlocks.ts";
import * as delivery from "./delivery.ts";
import * as fences from "./fences.ts";
import * as limits from "./limits.ts";
import * as operations from "./operations.ts";
import * as order from "./order.ts";
import * as promptness from "./promptness.ts";
import * as routing from "./routing.ts";
import * as shortcuts from "./shortcuts.ts";
import * as trees from "./trees.ts";
import * as workflows from "./workflows.ts";

/** Each check listens from now on, and ends the run at the step that breaks its rule. */
export function startChecks(scene: Scene): void {
  // Replicas learn of a new policy at different times, so no one limit is in force while they change.
  const ofPolicies = scene.plan.uses("policy changes") ? [] : [limits, shortcuts];
  const ofTrees = [trees, deadlocks, budgets, fences, workflows];
  for (const group of [
    alerts,
    always,
    answers,
    attempts,
    delivery,
    order,
    operations,
    promptness,
    routing,
    ...ofTrees,
    ...ofPolicies,
  ]) {
    for (const check of Object.values(group)) check(scene);
  }
}
