import { adminTokensOf, checkedToken, type ServiceRole, serviceKeyOf } from "@agent-reach/protocol";
import type { Log } from "@agent-reach/service-kit";

/** What a process asks of its clients, and shows to other services. */
export interface Access {
  adminTokens: readonly string[];
  authenticates: boolean;
  /** Undefined where authentication is off. */
  keyOf(service: ServiceRole): string | undefined;
}

const advisedLength = 24;

/** A service that only calls routers may be given its own key as `REACH_SERVICE_KEY`, and so never hold the admin token. */
export function readAccess(env: NodeJS.ProcessEnv, log: Log): Access {
  const adminTokens = adminTokensOf(env);
  const [shown] = adminTokens;
  if (adminTokens.some((token) => token.length < advisedLength)) {
    log.warn(`REACH_ADMIN_TOKEN is short enough to be guessed; use ${advisedLength} random characters or more`);
  }
  const ownKey = env.REACH_SERVICE_KEY?.trim() ? checkedToken("REACH_SERVICE_KEY", env.REACH_SERVICE_KEY) : undefined;
  return {
    adminTokens,
    authenticates: shown !== undefined || ownKey !== undefined,
    keyOf: (service) => (shown === undefined ? ownKey : serviceKeyOf(shown, service)),
  };
}
