import { checkName, mayIn } from "@agent-reach/protocol";
import { AuditService } from "@agent-reach/protocol/audit";
import { type SurgeSchema, SurgeService } from "@agent-reach/protocol/surge";
import { type Route, route } from "@agent-reach/service-kit";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Surge } from "../rules/surges/held-callers.ts";
import { releaseCaller } from "../rules/surges/release.ts";
import type { Spaces } from "../spaces.ts";
import { listLines } from "./listing.ts";

export function auditRoutes(spaces: Spaces): Route[] {
  return [
    route(AuditService, { listAuditLines: (request, { principal }) => listLines(spaces.of(principal), request) }),
    route(SurgeService, {
      async listHeldCallers(_, { principal }) {
        const { heldCallers } = await spaces.of(principal).controls.refresh();
        const visible = heldCallers.all.filter(({ capability }) => mayIn(principal, "read", "tasks", capability));
        return { surges: visible.map(surgeMessage) };
      },

      async releaseCaller({ caller, capability }, { principal }) {
        checkName("the caller", caller);
        if (capability) checkName("the capability", capability);
        const ended = await releaseCaller(spaces.of(principal), principal, caller, capability || undefined);
        return { surges: ended.map(surgeMessage) };
      },
    }),
  ];
}

function surgeMessage({ at, calls, ...rest }: Surge): MessageInitShape<typeof SurgeSchema> {
  return { ...rest, atMs: BigInt(at), calls: BigInt(calls) };
}
