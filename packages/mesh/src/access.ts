import {
  adminTokensOf,
  checkedToken,
  hashOf,
  ReachError,
  type ServiceRole,
  serviceKeyOf,
  tokenIdOf,
} from "@agent-reach/protocol";
import type { Log } from "@agent-reach/service-kit";

/** What a process asks of its clients, and shows to other services. */
export interface Access {
  adminTokens: readonly string[];
  authenticates: boolean;
  /** Undefined where authentication is off. */
  keyOf(service: ServiceRole): string | undefined;
  /** A service that has only its key knows the admin token as the one that the key was made from. */
  isAdminToken(token: string): boolean;
}

const advisedLength = 24;

/** A service that only calls routers may be given its own key as `REACH_SERVICE_KEY`, and so never hold the admin token. */
export function readAccess(env: NodeJS.ProcessEnv, log: Log): Access {
  const adminTokens = adminTokensOf(env);
  const [shown] = adminTokens;
  if (adminTokens.some((token) => token.length < advisedLength)) {
    log.warn(`REACH_ADMIN_TOKEN is short enough to be guessed; use ${advisedLength} random characters or more`);
  }
  const [given] = env.REACH_SERVICE_KEY?.trim().split(",") ?? [];
  const ownKey = given ? checkedToken("REACH_SERVICE_KEY", given) : undefined;
  return {
    adminTokens,
    authenticates: shown !== undefined || ownKey !== undefined,
    keyOf: (service) => (shown === undefined ? ownKey && keyFrom(ownKey, service) : serviceKeyOf(shown, service)),
    isAdminToken(token) {
      if (shown !== undefined || ownKey === undefined) return adminTokens.some((known) => areSame(known, token));
      const owner = ownerOf(ownKey);
      return areSame(ownKey, owner ? serviceKeyOf(token, owner) : token);
    },
  };
}

/** By hash, so that the time of a comparison says nothing of a key. */
function areSame(a: string, b: string): boolean {
  return hashOf(a).equals(hashOf(b));
}

function ownerOf(key: string): ServiceRole | undefined {
  return /^reach_(orchestrator|bridge|gateway|router)_/.exec(key)?.[1] as ServiceRole | undefined;
}

/** Given the admin token, a service still shows its own key: as `admin` it would run others' steps with every right. */
function keyFrom(given: string, service: ServiceRole): string {
  const owner = tokenIdOf(given) ? "an identity" : ownerOf(given);
  if (owner === undefined) return serviceKeyOf(given, service);
  if (owner === service) return given;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `REACH_SERVICE_KEY is not the ${service}'s key; give what "reach token service-key ${service}" prints`,
  );
}
