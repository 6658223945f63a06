import { statSync } from "node:fs";
import { resolve } from "node:path";
import { domainToASCII } from "node:url";
import { quote, ReachError } from "@agent-reach/protocol";

export interface BridgeSettings {
  environment: string | undefined;
  allowedHosts: string[] | undefined;
  middlewareDir: string | undefined;
}

const hostPattern = /^(\*\.)?([\p{L}\p{N}_-]+(\.[\p{L}\p{N}_-]+)*|\[[\da-f:.]+\])(:\d{1,5})?$/u;

export function readSettings(env: NodeJS.ProcessEnv): BridgeSettings {
  const given = (variable: string): string | undefined => env[variable]?.trim() || undefined;
  const allowedHosts = given("REACH_ACTION_HOSTS")
    ?.toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const wrong = allowedHosts?.find((host) => !hostPattern.test(host));
  if (wrong !== undefined) {
    const advice = "give hosts with no scheme or path, such as orders.internal,pay.example.com:8443,*.example.org";
    throw new ReachError("INVALID_ARGUMENT", `REACH_ACTION_HOSTS holds ${quote(wrong)}; ${advice}`);
  }
  const folder = given("REACH_MIDDLEWARE_DIR");
  if (folder && !statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new ReachError("INVALID_ARGUMENT", `REACH_MIDDLEWARE_DIR is ${quote(folder)}, which is not a folder`);
  }
  return {
    environment: given("REACH_ENVIRONMENT"),
    // As a URL spells them: a name outside ASCII in Punycode, and an address in its shortest form.
    allowedHosts: allowedHosts?.map((host) => host.replace(/^\[.*\]|^[^:]+/, (name) => domainToASCII(name) || name)),
    middlewareDir: folder && resolve(folder),
  };
}
