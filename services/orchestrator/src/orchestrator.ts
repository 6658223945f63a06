import { defaultNamespace, type Limits, orchestratorAgent } from "@agent-reach/protocol";
import { WorkflowWatchService } from "@agent-reach/protocol/workflow";
import { openConnection } from "@agent-reach/sdk/verbatim";
import { type Log, Loops, type Service } from "@agent-reach/service-kit";
import { Tenant } from "./tenant.ts";

export interface OrchestratorOptions {
  /** The routers, as `REACH_URL` gives them. */
  url: string;
  /** Its key, where authentication is on. */
  token: string | undefined;
  limits: Limits;
  log: Log;
}

const rewatchMs = 500;

/** One replica, of any number. It stores nothing, and waits for no router: until one answers it is not ready. */
export function startOrchestrator({ url, token, limits, log }: OrchestratorOptions): Service {
  const routers = openConnection({ url, token, namespace: defaultNamespace, identity: orchestratorAgent });
  const loops = new Loops(log);
  const tenants = new Map<string, Tenant>();
  let watching = false;

  loops.every("watching for workflows", rewatchMs, async () => {
    const options = { signal: loops.signal, patienceMs: 0 };
    try {
      for await (const { namespaces } of routers.stream(
        WorkflowWatchService.method.watchWorkflows,
        () => ({}),
        options,
      )) {
        watching = true;
        for (const namespace of namespaces) {
          const known = tenants.get(namespace);
          if (known) known.configChanged();
          else
            tenants.set(
              namespace,
              new Tenant({ url, token, namespace, routers, limits, loops, log: log.child({ namespace }) }),
            );
        }
      }
    } finally {
      watching = false;
    }
  });

  return {
    routes: [],
    ready: () => watching && [...tenants.values()].every((tenant) => tenant.ready),
    async stop() {
      const stopped = loops.stop();
      await Promise.all([...tenants.values()].map((tenant) => tenant.leave()));
      routers.close();
      await stopped;
    },
  };
}
