// Read as the process starts, before the rest of the gateway is loaded.
import { isIP } from "node:net";
import { quote, ReachError } from "@agent-reach/protocol";
import { type Log, readGatewayUrl } from "@agent-reach/service-kit";

export interface GatewaySettings {
  /** Whether the mesh asks for tokens. */
  authenticates: boolean;
  /** Where clients reach it, if the operator has said. */
  publicUrl: string | undefined;
  /** Of pages elsewhere that may use it. `*` is any. */
  allowedOrigins: readonly string[];
  /** The names that it answers to, besides addresses and localhost. `*` is any. */
  allowedHosts: readonly string[];
}

interface Exposure {
  authenticates: boolean;
  /** It listens on loopback. */
  local: boolean;
}

export function readGatewaySettings(
  env: NodeJS.ProcessEnv,
  { authenticates, local }: Exposure,
  log: Log,
): GatewaySettings {
  let publicUrl = readGatewayUrl(env);
  const allowedOrigins = listed(env.REACH_ALLOWED_ORIGINS).map(originOf);
  const allowedHosts = readAllowedHosts(env);
  // A rebound name gains a page nothing without a token, and a deployment is reached under many names.
  if (authenticates && !local && allowedHosts.length === 0) allowedHosts.push("*");
  if (!authenticates && [...allowedOrigins, ...allowedHosts].includes("*")) {
    log.warn(
      'with "*" in REACH_ALLOWED_ORIGINS or REACH_ALLOWED_HOSTS and no authentication, any web page can use this mesh',
    );
  }
  const publicHost = publicUrl && new URL(publicUrl).hostname;
  if (publicHost && authenticates) allowedHosts.push(publicHost);
  // A tunnel that was opened for callbacks must not put an open mesh on the internet.
  if (publicHost && !answersTo(allowedHosts, publicHost)) {
    const advice = "set REACH_ADMIN_TOKEN, or add the name to REACH_ALLOWED_HOSTS";
    log.warn(
      `with no authentication the gateway takes only callbacks at ${publicHost}; to use the rest there, ${advice}`,
    );
    publicUrl = undefined;
  }
  return { authenticates, publicUrl, allowedOrigins, allowedHosts };
}

export function readAllowedHosts(env: NodeJS.ProcessEnv): string[] {
  return listed(env.REACH_ALLOWED_HOSTS).map(hostOf);
}

/** Whoever owns any other name can point it at this machine, which makes their page the gateway's own origin. */
export function answersTo(allowedHosts: readonly string[], hostname: string): boolean {
  const isAddress = isIP(hostname.replace(/^\[|\]$/g, "")) !== 0;
  return isAddress || /(^|\.)localhost\.?$/.test(hostname) || allows(allowedHosts, hostname);
}

export function allows(allowed: readonly string[], name: string): boolean {
  return allowed.includes("*") || allowed.includes(name);
}

function listed(value = ""): string[] {
  return value.split(/[\s,]+/).filter((item) => item !== "");
}

/** As a browser writes it: in lower case, with no default port and no slash at its end. */
function originOf(given: string): string {
  if (given === "*") return given;
  const url = URL.parse(given);
  const origin = url?.host && `${url.protocol}//${url.host}`;
  if (origin && [origin, `${origin}/`].includes(url.href) && !origin.includes("*")) return origin;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `REACH_ALLOWED_ORIGINS has ${quote(given)}; list origins with a scheme and no path, such as https://app.example.com,http://localhost:5173, or give "*" alone`,
  );
}

function hostOf(given: string): string {
  if (given === "*") return given;
  const url = URL.parse(`http://${given}`);
  if (url && url.href === `${url.origin}/` && !/[*/]/.test(given)) return url.hostname;
  throw new ReachError(
    "INVALID_ARGUMENT",
    `REACH_ALLOWED_HOSTS has ${quote(given)}; list names with no scheme, such as reach.example.com,gateway, or give "*" alone`,
  );
}
