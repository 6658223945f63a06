import { checkName, demandIn, mayIn } from "@agent-reach/protocol";
import { MonitorService } from "@agent-reach/protocol/monitor";
import { TotalsService } from "@agent-reach/protocol/totals";
import { type Route, route } from "@agent-reach/service-kit";
import { listAlerts } from "../alerts/listing.ts";
import { passOn } from "../pass-on.ts";
import type { RouterOptions } from "../scope.ts";
import type { Spaces } from "../spaces.ts";

export function monitoringRoutes({ hub, limits }: RouterOptions, spaces: Spaces): Route[] {
  return [
    route(MonitorService, {
      async listQueues({ capability }, { principal }) {
        const { standing } = spaces.of(principal);
        if (capability === "") {
          const { queues } = await standing.read();
          return { queues: queues.filter((queue) => mayIn(principal, "read", "tasks", queue.capability)) };
        }
        checkName("the capability", capability);
        demandIn(principal, "read", "tasks", capability);
        const queue = await standing.of(capability);
        return { queues: queue ? [queue] : [] };
      },
      listAlerts: (_request, { principal }) => listAlerts(spaces.of(principal), principal),
    }),
    // The hub goes by the grant alone, so an attempt has nothing to add.
    passOn(TotalsService, hub, async (principal) => ({ ...principal, attempt: undefined }), limits),
  ];
}
