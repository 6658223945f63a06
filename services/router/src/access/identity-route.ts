import { IdentityService } from "@agent-reach/protocol/identity";
import type { RightsSchema } from "@agent-reach/protocol/token";
import { type Route, route } from "@agent-reach/service-kit";
import type { MessageInitShape } from "@bufbuild/protobuf";

export const identityRoute: Route = route(IdentityService, {
  whoAmI: async (_request, { principal: { namespace, identity, grant } }) => ({
    namespace,
    identity,
    tokenId: grant?.tokenId,
    rights: grant?.rights as MessageInitShape<typeof RightsSchema> | undefined,
  }),
});
