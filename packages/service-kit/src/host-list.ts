import { domainToASCII } from "node:url";
import { quote, ReachError } from "@agent-reach/protocol";

const hostPattern = /^(\*\.)?([\p{L}\p{N}_-]+(\.[\p{L}\p{N}_-]+)*|\[[\da-f:.]+\])(:\d{1,5})?$/u;

/** A setting's entries of `host`, `host:port` and `*.domain`. Undefined if it is not set. */
export function readHostList(env: NodeJS.ProcessEnv, variable: string): string[] | undefined {
  const hosts = (env[variable]?.trim() || undefined)
    ?.toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const wrong = hosts?.find((host) => !hostPattern.test(host));
  if (wrong !== undefined) {
    const advice = "give hosts with no scheme or path, such as orders.internal,pay.example.com:8443,*.example.org";
    throw new ReachError("INVALID_ARGUMENT", `${variable} holds ${quote(wrong)}; ${advice}`);
  }
  // As a URL spells them: a name outside ASCII in Punycode, and an address in its shortest form.
  return hosts?.map((host) => host.replace(/^\[.*\]|^[^:]+/, (name) => domainToASCII(name) || name));
}

export function readWebhookHosts(env: NodeJS.ProcessEnv): string[] {
  return readHostList(env, "REACH_WEBHOOK_HOSTS") ?? [];
}
