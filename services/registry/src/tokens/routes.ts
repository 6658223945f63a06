import { ReachError } from "@agent-reach/protocol";
import { Token_State as State, TokenLookupService, type TokenSchema, TokenService } from "@agent-reach/protocol/token";
import { type Route, route } from "@agent-reach/service-kit";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Parts } from "../parts.ts";
import { wholeMesh } from "../revisions.ts";
import { checkAuthenticated } from "./checks.ts";
import type { TokenRow } from "./tables.ts";
import { maxPage, type Tokens } from "./tokens.ts";

export function tokenRoutes(tokens: Tokens, { revisions, limits }: Parts): Route[] {
  const shown = (row: TokenRow): MessageInitShape<typeof TokenSchema> => ({
    id: row.id,
    namespace: row.namespace,
    identity: row.identity,
    rights: JSON.parse(row.rights),
    note: row.note,
    state: stateOf(row, tokens.now()),
    createdBy: row.created_by,
    createdAtMs: BigInt(row.created_at_ms),
    expiresAtMs: BigInt(row.expires_at_ms ?? 0),
    revokedAtMs: BigInt(row.revoked_at_ms ?? 0),
    replacedBy: row.replaced_by ?? "",
  });
  async function announced(change: Promise<TokenRow>): Promise<MessageInitShape<typeof TokenSchema>> {
    const row = await change;
    // It holds all the same: while the store is away, routers ask about their tokens every second.
    revisions.tokensChanged().catch(() => {});
    return shown(row);
  }
  return [
    route(TokenService, {
      async createToken(request, { principal }) {
        checkAuthenticated(principal);
        return { token: shown(await tokens.create(request, principal)) };
      },
      async listTokens(request, { principal }) {
        checkAuthenticated(principal);
        const { rows, next } = await tokens.list(request, principal);
        return { tokens: rows.map(shown), nextPageToken: next };
      },
      async revokeToken({ id }, { principal }) {
        checkAuthenticated(principal);
        return { token: await announced(tokens.revoke(id, principal)) };
      },
      async rotateToken(request, { principal }) {
        checkAuthenticated(principal);
        return { token: await announced(tokens.rotate(request, principal)) };
      },
    }),
    route(TokenLookupService, {
      async lookUpTokens({ ids }) {
        if (ids.length > maxPage)
          throw new ReachError("TOO_LARGE", `there are ${ids.length} ids, and the limit is ${maxPage}`);
        const found = (await tokens.lookUp(ids)).map((row) => ({
          token: shown(row),
          sha256: row.sha256,
          expiresInMs: row.expires_at_ms === null ? undefined : BigInt(row.expires_at_ms - tokens.now()),
        }));
        return { found };
      },
      async *watchTokens(_request, { signal }) {
        for await (const revision of revisions.watch(wholeMesh, "tokens", limits.heartbeatMs, signal))
          yield { revision };
      },
    }),
  ];
}

function stateOf({ revoked_at_ms, expires_at_ms }: TokenRow, now: number): State {
  if (revoked_at_ms !== null) return State.REVOKED;
  return expires_at_ms !== null && expires_at_ms <= now ? State.EXPIRED : State.ACTIVE;
}
