import { type Principal, ReachError, type RequestOf, type ResponseOf } from "@agent-reach/protocol";
import { ConfigService, type Outcome } from "@agent-reach/protocol/config";
import { type Call, type Route, route } from "@agent-reach/service-kit";
import type { DescMethod } from "@bufbuild/protobuf";
import type { RouterOptions } from "./scope.ts";
import type { Spaces } from "./spaces.ts";

/** Passes the calls on to the registry. By the time that a change is answered it is in force here, and for every notice. */
export function configRoutes(
  { registry, limits }: RouterOptions,
  spaces: Spaces,
  verify: (principal: Principal) => Promise<Principal>,
): Route[] {
  const passOn = async <M extends DescMethod>(method: M, request: RequestOf<M>, call: Call): Promise<ResponseOf<M>> => {
    const principal = await verify(call.principal);
    return registry.unary(method, request, { principal, signal: call.signal, timeoutMs: limits.requestTimeoutMs });
  };
  const putInForce = async ({ version }: Outcome, { principal }: Call): Promise<void> => {
    const { roster, planner } = spaces.of(principal);
    // The registry may fail to answer, or answer from before the change if its database has just gone away.
    await roster.refresh().catch(() => {});
    const marked = await roster.mark.raise(version).then(
      () => true,
      () => false,
    );
    // The planner tries again by itself.
    if (marked && roster.configVersion >= version) return planner.catchUp().catch(() => {});
    const stored = `version ${version} of the configuration is stored, and will come into force by itself`;
    const lack = marked ? "read it from the registry" : "note it in the store";
    throw new ReachError("UNAVAILABLE", `${stored}, but this router could not ${lack} yet`);
  };
  const { method } = ConfigService;
  return [
    route(ConfigService, {
      async applyConfig(request, call) {
        const response = await passOn(method.applyConfig, request, call);
        if (!request.dryRun && response.result.case === "outcome") await putInForce(response.result.value, call);
        return response;
      },
      async rollbackConfig(request, call) {
        const response = await passOn(method.rollbackConfig, request, call);
        if (!request.dryRun && response.outcome) await putInForce(response.outcome, call);
        return response;
      },
      getConfig: (request, call) => passOn(method.getConfig, request, call),
      listConfigVersions: (request, call) => passOn(method.listConfigVersions, request, call),
    }),
  ];
}
