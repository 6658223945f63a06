import type { Bus } from "@agent-reach/bus";
import type { CallOptions, Limits, Peer, Principal } from "@agent-reach/protocol";
import type { Log, Loops } from "@agent-reach/service-kit";
import type { Store } from "@agent-reach/store";
import type { KnownTokens } from "./access/known-tokens.ts";
import type { AuditLog } from "./audit/log.ts";
import type { Tally } from "./monitoring/tally.ts";
import type { Exporter } from "./telemetry/exporter.ts";

export interface RouterOptions {
  store: Store;
  bus: Bus;
  registry: Peer;
  hub: Peer;
  limits: Limits;
  /** Where webhooks may go. By default, nowhere. */
  webhookHosts?: readonly string[] | undefined;
  /** For `OTEL_*` and `REACH_ALERT_WEBHOOK`. Without it, no spans are made. */
  env?: NodeJS.ProcessEnv | undefined;
  log: Log;
}

/** What all the namespaces of one replica share. */
export interface Shared extends RouterOptions {
  /** Whether alerts go to a webhook too. Only bridges use its URL. */
  postsAlerts: boolean;
  tokens: KnownTokens;
  audit: AuditLog;
  /** Where spans are exported. */
  spans?: Exporter | undefined;
  tally: Tally;
}

/** What each part of one replica needs in order to work within one namespace. */
export interface Scope extends Shared {
  replica: string;
  namespace: string;
  loops: Loops;
  /** For the router's own calls to the registry and the hub. */
  principal: Principal;
  callOptions: CallOptions;
}
