import { randomBytes } from "node:crypto";
import type { Principal } from "@agent-reach/protocol";
import { AgentService } from "@agent-reach/protocol/agent";
import { ContextService } from "@agent-reach/protocol/context";
import { RegistryService } from "@agent-reach/protocol/registry";
import { route, type Service } from "@agent-reach/service-kit";
import { batchRoute } from "./batches/route.ts";
import { callerRoute } from "./callers/routes.ts";
import { configRoutes } from "./config-route.ts";
import { diagnosisRoutes } from "./diagnosis/routes.ts";
import { startNotices } from "./notices/service.ts";
import { operatorRoute } from "./operations/routes.ts";
import { passOn } from "./pass-on.ts";
import type { RouterOptions } from "./scope.ts";
import { Spaces } from "./spaces.ts";
import { welcomeOf } from "./streams/welcome.ts";
import { currentAttempt } from "./task/attempt.ts";

/** Starts one replica. It keeps nothing that another could not read from the store. */
export async function startRouter(options: RouterOptions): Promise<Service> {
  const { store, bus, registry, hub, limits } = options;
  const replica = randomBytes(6).toString("hex");
  const log = options.log.child({ router: replica });
  let spaces: Spaces | undefined;
  const inbox = await bus.openInbox(replica, (body) => spaces?.receive(body));
  const started = new Spaces({ store, bus, registry, hub, limits, log }, replica);
  spaces = started;

  /** A call from inside a handler is made as that task's agent, and only while the attempt lasts. */
  async function verify(principal: Principal): Promise<Principal> {
    const { namespace, attempt } = principal;
    if (!attempt) return principal;
    const { record, agent } = currentAttempt(attempt, await started.of(principal).reader.task(attempt.taskId));
    return { namespace, identity: agent, attempt: { ...attempt, traceId: record.traceId } };
  }

  const notices = startNotices({
    store,
    bus,
    limits,
    log,
    verify,
    welcome: (hello) => welcomeOf(hello, replica, limits),
  });
  return {
    routes: [
      callerRoute(started),
      operatorRoute(started),
      route(AgentService, { attach: (stream, call) => started.keptFor(call).reception.attach(stream, call) }),
      batchRoute(started),
      notices.route,
      ...diagnosisRoutes(options, started),
      passOn(RegistryService, registry, verify, limits),
      ...configRoutes(options, started, verify),
      passOn(ContextService, hub, verify, limits),
    ],
    ready: () => store.ready() && bus.ready(),
    async stop() {
      await Promise.all([started.stop(), notices.stop()]);
      await inbox.close();
    },
  };
}
