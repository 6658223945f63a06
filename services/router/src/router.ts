import { randomBytes } from "node:crypto";
import { type Principal, readAlertWebhook } from "@agent-reach/protocol";
import { AgentService } from "@agent-reach/protocol/agent";
import { ProfileService } from "@agent-reach/protocol/profile";
import { RegistryService } from "@agent-reach/protocol/registry";
import { TokenService } from "@agent-reach/protocol/token";
import { Loops, route, type Service } from "@agent-reach/service-kit";
import { publisherOf, verified } from "./access/handler-calls.ts";
import { identityRoute } from "./access/identity-route.ts";
import { KnownTokens } from "./access/known-tokens.ts";
import { AuditLog } from "./audit/log.ts";
import { auditRoutes } from "./audit/routes.ts";
import { witnessOf } from "./audit/witness.ts";
import { batchRoute } from "./batches/route.ts";
import { callbackRoute } from "./callbacks/route.ts";
import { tiesOf } from "./callers/detachment.ts";
import { callerRoute } from "./callers/routes.ts";
import { catalogRoute } from "./catalog/route.ts";
import { configRoutes } from "./config-route.ts";
import { diagnosisRoutes } from "./diagnosis/routes.ts";
import { hubRoutes } from "./hub-routes.ts";
import { Scrapes } from "./metrics/scrape.ts";
import { TotalsFlusher } from "./monitoring/flusher.ts";
import { monitoringRoutes } from "./monitoring/routes.ts";
import { Tally } from "./monitoring/tally.ts";
import { startNotices } from "./notices/service.ts";
import { triggersOf } from "./notices/triggers.ts";
import { operatorRoute } from "./operations/routes.ts";
import { passOn } from "./pass-on.ts";
import { questionRoute } from "./questions/route.ts";
import { residentRoutes } from "./residents/routes.ts";
import { feedbackRoute } from "./routing/feedback.ts";
import { scheduleRoute } from "./schedules/route.ts";
import type { RouterOptions } from "./scope.ts";
import { Spaces } from "./spaces.ts";
import { stepRoute } from "./step-route.ts";
import { welcomeOf } from "./streams/welcome.ts";
import { readTelemetry } from "./telemetry/settings.ts";

/** Starts one replica. It keeps nothing that another could not read from the store. */
export async function startRouter(options: RouterOptions): Promise<Service> {
  const { store, bus, registry, hub, limits } = options;
  const replica = randomBytes(6).toString("hex");
  const log = options.log.child({ router: replica });
  const postsAlerts = readAlertWebhook(options.env ?? {}, options.webhookHosts ?? []) !== undefined;
  const telemetry = readTelemetry(options.env ?? {});
  const spans = telemetry && (await (await import("./telemetry/exporter.ts")).startExporter(telemetry, replica, log));
  const loops = new Loops(log);
  const tokens = new KnownTokens(options, loops);
  const audit = new AuditLog({ ...options, log });
  const tally = new Tally();
  const flusher = new TotalsFlusher({ ...options, log }, tally, replica);
  let spaces: Spaces | undefined;
  const inbox = await bus.openInbox(replica, (body) => spaces?.receive(body));
  const shared = {
    store,
    bus,
    registry,
    hub,
    limits,
    log,
    tokens,
    audit,
    spans,
    tally,
    postsAlerts,
    webhookHosts: options.webhookHosts,
  };
  const started = new Spaces(shared, replica);
  spaces = started;
  const scrapes = new Scrapes(shared, replica, () => started.all());

  const verify = (principal: Principal): Promise<Principal> => verified(started, principal);
  const notices = startNotices({
    store,
    bus,
    limits,
    log,
    publisherOf: (principal) => publisherOf(started, principal),
    triggersOf: (principal) => triggersOf(started.of(principal)),
    tiesOf: (principal, origin) => tiesOf(origin, principal, started.of(principal)),
    welcome: (hello) => welcomeOf(hello, replica, limits),
  });
  return {
    routes: [
      identityRoute,
      passOn(TokenService, registry, verify, limits),
      callerRoute(started),
      operatorRoute(started),
      route(AgentService, { attach: (stream, call) => started.keptFor(call).reception.attach(stream, call) }),
      catalogRoute(started),
      batchRoute(started),
      stepRoute(started),
      callbackRoute(options, started),
      notices.route,
      questionRoute(started),
      ...diagnosisRoutes(options, started),
      passOn(RegistryService, registry, verify, limits),
      passOn(ProfileService, registry, verify, limits),
      feedbackRoute(started),
      ...configRoutes(options, started, verify),
      ...residentRoutes(options, started, verify),
      scheduleRoute(started),
      ...hubRoutes(shared, started),
      ...monitoringRoutes(options, started),
      ...auditRoutes(started),
    ],
    ready: () => store.ready() && bus.ready(),
    authenticate: tokens.authenticate,
    witness: witnessOf(shared, started),
    metrics: () => scrapes.metrics(),
    async stop() {
      await Promise.all([scrapes.stop(), started.stop(), notices.stop(), loops.stop()]);
      await Promise.all([audit.stop(), flusher.stop(), spans?.stop()]);
      await inbox.close();
    },
  };
}
