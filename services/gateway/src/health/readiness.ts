import { messageOf } from "@agent-reach/protocol";
import { Health, HealthCheckResponse_ServingStatus as ServingStatus } from "@agent-reach/protocol/health";
import type { Parts } from "../parts.ts";

/** Short of a scrape's usual timeout, and of a probe's. */
const patienceMs = 3_000;

/** For a load balancer: a gateway is of use only while a router is. */
export async function whyNotReady({ routers, log }: Pick<Parts, "routers" | "log">): Promise<string | undefined> {
  try {
    const options = { patienceMs: 0, signal: AbortSignal.timeout(patienceMs) };
    for (const _ of routers.addresses) {
      const asked = routers.preferred;
      const { status } = await routers.unary(Health.method.check, {}, options);
      if (status === ServingStatus.SERVING) return undefined;
      routers.avoid(asked);
    }
    return "its router is not ready";
  } catch (error) {
    log.warn(messageOf(error));
    return "no router answers; its log says why";
  }
}
