import type { Principal } from "@agent-reach/protocol";
import type { Route } from "@agent-reach/service-kit";
import type { RouterOptions } from "./scope.ts";
import type { Spaces } from "./spaces.ts";

export function configRoutes(
  _options: RouterOptions,
  _spaces: Spaces,
  _verify: (principal: Principal) => Promise<Principal>,
): Route[] {
  return [];
}
