import { quote, ReachError } from "@agent-reach/protocol";
import type { RedisAccess } from "@agent-reach/store";
import { readServerTls } from "./server-tls.ts";

const servers = {
  REACH_NATS_URL: { schemes: ["nats:", "tls:"], example: "nats://127.0.0.1:4222", several: true },
  REACH_POSTGRES_URL: {
    schemes: ["postgres:", "postgresql:"],
    example: "postgres://user:password@127.0.0.1:5432/reach",
    several: false,
  },
};

const peerExamples = { REACH_REGISTRY_URL: "127.0.0.1:8480", REACH_CONTEXT_HUB_URL: "127.0.0.1:8481" };

function required(env: NodeJS.ProcessEnv, variable: string, example: string): string {
  const value = env[variable]?.trim();
  if (!value)
    throw new ReachError("INVALID_ARGUMENT", `${variable} is not set; set it to an address such as ${example}`);
  return value;
}

export function serverUrl(env: NodeJS.ProcessEnv, variable: keyof typeof servers): string {
  const { schemes, example, several } = servers[variable];
  const value = required(env, variable, example);
  // Postgres lists its hosts within one URL, and its driver checks those after the first.
  const first = variable === "REACH_POSTGRES_URL" ? value.replace(/,[^/?#@]*(?=[/?]|$)/, "") : value;
  const urls = several ? value.split(",") : [first];
  if (urls.every((url) => schemes.includes(URL.parse(url)?.protocol ?? "") && url.includes("://"))) return value;
  // The value stays out of the message: nobody can tell which part of a malformed URL is its password.
  throw new ReachError(
    "INVALID_ARGUMENT",
    `${variable} is not a URL such as ${example}; check its scheme and port, and percent-encode any password`,
  );
}

export function peerAddresses(env: NodeJS.ProcessEnv, variable: keyof typeof peerExamples): string[] {
  const example = peerExamples[variable];
  const value = required(env, variable, example);
  const addresses = value.split(",").map((address) => address.trim());
  const isHostAndPort = (address: string): boolean => {
    const url = URL.parse(`grpc://${address}`);
    return url?.host === address && Number(url.port) > 0;
  };
  if (addresses.every(isHostAndPort)) return addresses;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `${variable} is ${quote(value)}; give a host and a port, such as ${example}, or several with commas between`,
  );
}

/** The SDK checks their form. A service is given no default, which could be some other mesh. */
export function routerAddresses(env: NodeJS.ProcessEnv): string {
  return required(env, "REACH_URL", "127.0.0.1:8478");
}

export function meshName(env: NodeJS.ProcessEnv): string {
  const name = env.REACH_MESH_NAME?.trim() || "reach";
  // Postgres keeps the schemas that begin with pg_ for itself.
  if (/^(?!pg_)[a-z][a-z0-9_]{0,31}$/.test(name)) return name;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `REACH_MESH_NAME is ${quote(name)}; use up to 32 of a-z, 0-9 and "_", beginning with a letter and not with "pg_"`,
  );
}

/** The store checks its form. */
export function redisUrl(env: NodeJS.ProcessEnv): string {
  return required(env, "REACH_REDIS_URL", "redis://127.0.0.1:6379");
}

export function redisAccess(env: NodeJS.ProcessEnv): RedisAccess {
  const read = (name: string): string | undefined => env[name]?.trim() || undefined;
  return {
    username: read("REACH_REDIS_USERNAME"),
    password: read("REACH_REDIS_PASSWORD"),
    sentinelUsername: read("REACH_REDIS_SENTINEL_USERNAME"),
    sentinelPassword: read("REACH_REDIS_SENTINEL_PASSWORD"),
    certificates: readServerTls(env, "REACH_REDIS"),
    serverName: read("REACH_REDIS_TLS_SERVER_NAME"),
  };
}

export function waitReplicas(env: NodeJS.ProcessEnv): number {
  const value = env.REACH_REDIS_WAIT_REPLICAS?.trim() || "0";
  if (/^\d{1,2}$/.test(value)) return Number(value);
  throw new ReachError(
    "INVALID_ARGUMENT",
    `REACH_REDIS_WAIT_REPLICAS is ${quote(value)}; give the number of replicas that must have each write, from 0 to 99`,
  );
}

export function natsReplicas(env: NodeJS.ProcessEnv): number | undefined {
  const value = env.REACH_NATS_REPLICAS?.trim();
  if (!value) return undefined;
  if (/^[1-5]$/.test(value)) return Number(value);
  throw new ReachError(
    "INVALID_ARGUMENT",
    `REACH_NATS_REPLICAS is ${quote(value)}; give the number of servers that keep a copy of each stream, from 1 to 5`,
  );
}
