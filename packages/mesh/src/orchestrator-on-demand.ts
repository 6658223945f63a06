import { defaultNamespace, orchestratorAgent, type Peer } from "@agent-reach/protocol";
import { WorkflowWatchService } from "@agent-reach/protocol/workflow";
import { Loops } from "@agent-reach/service-kit";
import type { Host } from "./services.ts";

const rewatchMs = 500;
const principal = { namespace: defaultNamespace, identity: orchestratorAgent };

/** Runs an orchestrator in this process from the first workflow on. Until then none of its code is even loaded. */
export function orchestratorOnDemand({ life, limits, log, access }: Host, registry: Peer, url: string): void {
  const loops = new Loops(log);
  let running: { stop(): Promise<void> } | undefined;
  life.stopping({ stop: () => loops.stop().then(() => running?.stop()) });
  loops.every("watching for the first workflow", rewatchMs, async () => {
    if (running) return;
    const options = { principal, signal: loops.signal };
    for await (const { namespaces } of registry.stream(WorkflowWatchService.method.watchWorkflows, {}, options)) {
      if (namespaces.length === 0) continue;
      const { startOrchestrator } = await import("@agent-reach/orchestrator");
      running = startOrchestrator({
        url,
        token: access.keyOf("orchestrator"),
        limits,
        log: log.child({ service: "orchestrator" }),
      });
      return;
    }
  });
}
