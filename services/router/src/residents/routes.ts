import { checkedResidentFor, type Principal } from "@agent-reach/protocol";
import { ResidentService, ResidentWatchService } from "@agent-reach/protocol/resident";
import { type Route, route } from "@agent-reach/service-kit";
import type { RouterOptions } from "../scope.ts";
import type { Spaces } from "../spaces.ts";
import { busyCapabilities } from "./busy.ts";
import { DemandLists } from "./demand.ts";

/** What orchestrators and bridges ask. */
export function residentRoutes(
  { registry, store }: RouterOptions,
  spaces: Spaces,
  verify: (principal: Principal) => Promise<Principal>,
): Route[] {
  const demand = new DemandLists(store);
  return [
    route(ResidentWatchService, {
      async *watchNamespaces(request, { principal, signal }) {
        const resident = checkedResidentFor(request.kind);
        const options = { principal: await verify(principal), signal };
        const declared = registry.stream(ResidentWatchService.method.watchNamespaces, request, options);
        yield* demand.beside(declared, resident);
      },
    }),
    route(ResidentService, {
      async getDeclarations({ knownConfigId }, { principal }) {
        const { roster } = spaces.of(principal);
        const unconfirmed = !(await roster.tryRefresh());
        const { id, json } = roster.config;
        if (id === "") return { unconfirmed };
        return { config: { id, version: roster.configVersion, json: id === knownConfigId ? "" : json }, unconfirmed };
      },
      async listBusyCapabilities({ kind }, { principal }) {
        const resident = checkedResidentFor(kind);
        const names = await busyCapabilities(spaces.of(principal), resident.kind);
        return {
          names: (await demand.has(resident, principal.namespace)) ? [resident.ownCapability, ...names] : names,
        };
      },
    }),
  ];
}
