import { checkedResidentFor, type Principal } from "@agent-reach/protocol";
import { ResidentService, ResidentWatchService } from "@agent-reach/protocol/resident";
import { type Route, route } from "@agent-reach/service-kit";
import { passOn } from "../pass-on.ts";
import type { RouterOptions } from "../scope.ts";
import type { Spaces } from "../spaces.ts";
import { busyCapabilities } from "./busy.ts";

/** What orchestrators and bridges ask. */
export function residentRoutes(
  { registry, limits }: RouterOptions,
  spaces: Spaces,
  verify: (principal: Principal) => Promise<Principal>,
): Route[] {
  return [
    passOn(ResidentWatchService, registry, verify, limits),
    route(ResidentService, {
      async getDeclarations({ knownConfigId }, { principal }) {
        const { roster } = spaces.of(principal);
        const unconfirmed = !(await roster.tryRefresh());
        const { id, json } = roster.config;
        if (id === "") return { unconfirmed };
        return { config: { id, version: roster.configVersion, json: id === knownConfigId ? "" : json }, unconfirmed };
      },
      listBusyCapabilities: async ({ kind }, { principal }) => ({
        names: await busyCapabilities(spaces.of(principal), checkedResidentFor(kind).kind),
      }),
    }),
  ];
}
