import { checkedResidentFor, type Principal, residents, webhookCapability } from "@agent-reach/protocol";
import { ResidentService, ResidentWatchService } from "@agent-reach/protocol/resident";
import { type Route, route } from "@agent-reach/service-kit";
import type { RouterOptions } from "../scope.ts";
import type { Spaces } from "../spaces.ts";
import { busyCapabilities } from "./busy.ts";
import { needsWebhooks, withWebhookDemand } from "./webhook-demand.ts";

/** What orchestrators and bridges ask. */
export function residentRoutes(
  { registry, store }: RouterOptions,
  spaces: Spaces,
  verify: (principal: Principal) => Promise<Principal>,
): Route[] {
  return [
    route(ResidentWatchService, {
      async *watchNamespaces(request, { principal, signal }) {
        const options = { principal: await verify(principal), signal };
        const declared = registry.stream(ResidentWatchService.method.watchNamespaces, request, options);
        yield* request.kind === residents.bridge.kind ? withWebhookDemand(declared, store) : declared;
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
        const names = await busyCapabilities(spaces.of(principal), checkedResidentFor(kind).kind);
        const delivers = kind === residents.bridge.kind && (await needsWebhooks(store, principal.namespace));
        return { names: delivers ? [webhookCapability, ...names] : names };
      },
    }),
  ];
}
