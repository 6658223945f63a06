import type { Principal } from "@agent-reach/protocol";
import { WorkflowService, WorkflowWatchService } from "@agent-reach/protocol/workflow";
import { type Route, route } from "@agent-reach/service-kit";
import { passOn } from "../pass-on.ts";
import type { RouterOptions } from "../scope.ts";
import type { Spaces } from "../spaces.ts";
import { runningWorkflows } from "./running.ts";

/** What orchestrators ask. */
export function workflowRoutes(
  { registry, limits }: RouterOptions,
  spaces: Spaces,
  verify: (principal: Principal) => Promise<Principal>,
): Route[] {
  return [
    passOn(WorkflowWatchService, registry, verify, limits),
    route(WorkflowService, {
      async getWorkflows({ knownConfigId }, { principal }) {
        const { roster } = spaces.of(principal);
        const unconfirmed = !(await roster.tryRefresh());
        const { id, json } = roster.config;
        if (id === "") return { unconfirmed };
        return { config: { id, version: roster.configVersion, json: id === knownConfigId ? "" : json }, unconfirmed };
      },
      listRunningWorkflows: async (_request, { principal }) => ({
        names: await runningWorkflows(spaces.of(principal)),
      }),
    }),
  ];
}
