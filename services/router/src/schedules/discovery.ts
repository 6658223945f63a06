import { defaultNamespace } from "@agent-reach/protocol";
import { ResidentWatchService } from "@agent-reach/protocol/resident";
import type { Loops } from "@agent-reach/service-kit";
import type { RouterOptions } from "../scope.ts";

const rewatchMs = 500;
const principal = { namespace: defaultNamespace, identity: "router" };

/**
 * A schedule's timer keeps routers at work in its namespace. But a crash can come between storing a configuration and
 * setting its timers, and no client need ever come again, so each namespace with workflows is looked at unasked.
 */
export function discoverSchedules({ registry }: RouterOptions, loops: Loops, open: (namespace: string) => void): void {
  loops.every("watching for schedules", rewatchMs, async () => {
    const options = { principal, signal: loops.signal };
    for await (const { namespaces } of registry.stream(
      ResidentWatchService.method.watchNamespaces,
      { kind: "Workflow" },
      options,
    )) {
      for (const namespace of namespaces) open(namespace);
    }
  });
}
