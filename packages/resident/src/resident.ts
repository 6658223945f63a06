import { defaultNamespace, hasReason, type Limits, ReachError, type TlsOptions } from "@agent-reach/protocol";
import { ResidentWatchService } from "@agent-reach/protocol/resident";
import { openConnection } from "@agent-reach/sdk/verbatim";
import { type Log, Loops, type Service } from "@agent-reach/service-kit";
import type { Role } from "./role.ts";
import { Tenant } from "./tenant.ts";

export interface ResidentOptions {
  /** The routers, as `REACH_URL` gives them. */
  url: string;
  /** Its key, where authentication is on. */
  token: string | undefined;
  tls: TlsOptions | false;
  limits: Limits;
  log: Log;
}

const rewatchMs = 500;

/** One replica, of any number. It stores nothing, and waits for no router: until one answers it is not ready. */
export function startResident(role: Role, { url, token, tls, limits, log }: ResidentOptions): Service {
  const { kind, noun, agent, service } = role.resident;
  const routers = openConnection({ url, token, tls, namespace: defaultNamespace, identity: agent });
  const loops = new Loops(log);
  const tenants = new Map<string, Tenant>();
  let watching = false;

  loops.every(`watching for ${noun}s`, rewatchMs, async () => {
    const options = { signal: loops.signal, patienceMs: 0 };
    try {
      for await (const { namespaces } of routers.stream(
        ResidentWatchService.method.watchNamespaces,
        () => ({ kind }),
        options,
      )) {
        watching = true;
        for (const namespace of namespaces) {
          const known = tenants.get(namespace);
          if (known) known.configChanged();
          else
            tenants.set(
              namespace,
              new Tenant({ role, url, token, tls, namespace, routers, limits, loops, log: log.child({ namespace }) }),
            );
        }
      }
    } catch (error) {
      if (!hasReason(error, "UNAUTHENTICATED")) throw error;
      // The router's own advice is for clients, and no token of theirs lets this serve.
      const advice = `set REACH_SERVICE_KEY to what "reach token service-key ${service}" prints`;
      throw new ReachError("UNAUTHENTICATED", `the routers do not take this for the ${service}; ${advice}`);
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
