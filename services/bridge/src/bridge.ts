import { residents } from "@agent-reach/protocol";
import { type ResidentOptions, startResident } from "@agent-reach/resident";
import { readGatewayUrl, type Service } from "@agent-reach/service-kit";
import { HttpClient } from "./http/index.ts";
import { Offers } from "./offers.ts";
import { readSettings } from "./settings.ts";
import { Courier } from "./webhooks/courier.ts";

export interface BridgeOptions extends ResidentOptions {
  /** For its settings and its secrets. */
  env: NodeJS.ProcessEnv;
}

/** A request that waits costs little but a socket. This is room for twenty slow actions at their default concurrency. */
const concurrency = 4096;

export function startBridge({ env, ...options }: BridgeOptions): Service {
  const { middlewareDir, ...settings } = readSettings(env);
  const gatewayUrl = readGatewayUrl(env);
  const client = new HttpClient({ ...settings, env, authenticated: options.token !== undefined, log: options.log });
  const courier = new Courier(env, options.limits.webhookTimeoutMs);
  const resident = startResident(
    {
      resident: residents.bridge,
      description: "Calls outside systems for the namespace's actions, and delivers its webhooks",
      concurrency,
      settleIn: (home) => new Offers(home, { client, middlewareDir, gatewayUrl }, courier),
    },
    options,
  );
  return { ...resident, stop: () => resident.stop().finally(() => Promise.all([client.close(), courier.close()])) };
}
