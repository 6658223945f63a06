import { statSync } from "node:fs";
import { resolve } from "node:path";
import { quote, ReachError } from "@agent-reach/protocol";
import { readHostList } from "@agent-reach/service-kit";

export interface BridgeSettings {
  environment: string | undefined;
  allowedHosts: string[] | undefined;
  middlewareDir: string | undefined;
}

export function readSettings(env: NodeJS.ProcessEnv): BridgeSettings {
  const given = (variable: string): string | undefined => env[variable]?.trim() || undefined;
  const folder = given("REACH_MIDDLEWARE_DIR");
  if (folder && !statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new ReachError("INVALID_ARGUMENT", `REACH_MIDDLEWARE_DIR is ${quote(folder)}, which is not a folder`);
  }
  return {
    environment: given("REACH_ENVIRONMENT"),
    allowedHosts: readHostList(env, "REACH_ACTION_HOSTS"),
    middlewareDir: folder && resolve(folder),
  };
}
