import { DiagnosisService } from "@agent-reach/protocol/diagnosis";
import { checkupRoute, type Route, route } from "@agent-reach/service-kit";
import type { RouterOptions } from "../scope.ts";
import type { Spaces } from "../spaces.ts";
import { examineNamespace, examinePeer } from "./checkup.ts";
import { explain } from "./explain.ts";

export function diagnosisRoutes({ store, bus, registry, hub, limits }: RouterOptions, spaces: Spaces): Route[] {
  return [
    route(DiagnosisService, { explainTask: ({ id }, { principal }) => explain(spaces.of(principal), principal, id) }),
    checkupRoute("router", [store, bus], limits, (principal) => {
      const space = spaces.of(principal);
      return [
        examinePeer(space.scope, "the registry", registry),
        examinePeer(space.scope, "the context hub", hub),
        examineNamespace(space),
      ];
    }),
  ];
}
