// Who may read the metrics, which name every namespace and capability.
import type { IncomingHttpHeaders } from "node:http";
import { answersTo, readAllowedHosts } from "@agent-reach/gateway/settings";
import { checkedToken, hashOf, quote, ReachError } from "@agent-reach/protocol";
import type { Access } from "../access.ts";

export type ScraperCheck = (headers: IncomingHttpHeaders) => ReachError | undefined;

/** Gives a function that gives the refusal, if there is one. */
export function readScraperCheck(env: NodeJS.ProcessEnv, access: Access): ScraperCheck {
  const listed = env.REACH_METRICS_TOKEN?.trim();
  // By hash, so that the time of a comparison says nothing of a token.
  const hashes = listed ? listed.split(",").map((token) => hashOf(checkedToken("REACH_METRICS_TOKEN", token))) : [];
  if (hashes.length === 0 && !access.authenticates) return byHost(readAllowedHosts(env));
  const advice = listed
    ? 'send "Authorization: Bearer" with the value of REACH_METRICS_TOKEN'
    : 'set REACH_METRICS_TOKEN for this service, and send "Authorization: Bearer" with it or with the admin token';
  return ({ authorization = "" }) => {
    const token = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    if (token === undefined) return new ReachError("UNAUTHENTICATED", `the metrics need a token; ${advice}`);
    if (hashes.some((hash) => hash.equals(hashOf(token))) || access.isAdminToken(token)) return undefined;
    return new ReachError("UNAUTHENTICATED", `this token may not read the metrics; ${advice}`);
  };
}

/** No reply has a CORS header, so a page can read one only by pointing its own name at this machine. */
function byHost(allowedHosts: readonly string[]): ScraperCheck {
  return ({ host = "localhost" }) => {
    const hostname = URL.parse(`http://${host}`)?.hostname ?? host;
    if (answersTo(allowedHosts, hostname)) return undefined;
    const advice = "use its address or localhost, set REACH_METRICS_TOKEN, or add the name to REACH_ALLOWED_HOSTS";
    return new ReachError("PERMISSION_DENIED", `open metrics are not served to the host ${quote(hostname)}; ${advice}`);
  };
}
