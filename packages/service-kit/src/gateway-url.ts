import { ReachError } from "@agent-reach/protocol";

/** Where outside systems reach the gateway, with no slash at its end. It may have a path, as behind a proxy. */
export function readGatewayUrl(env: NodeJS.ProcessEnv): string | undefined {
  const given = env.REACH_GATEWAY_URL?.trim();
  if (!given) return undefined;
  const url = URL.parse(given);
  if (url && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname)
    return url.href.replace(/\/+$/, "");
  throw new ReachError(
    "INVALID_ARGUMENT",
    "REACH_GATEWAY_URL must be an http or https URL with no user, query or fragment, such as https://reach.example.com",
  );
}
