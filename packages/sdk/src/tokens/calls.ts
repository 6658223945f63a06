import { hashOf, maxDurationMs, newToken, type Right, rightNames, rightsOf } from "@agent-reach/protocol";
import { IdentityService } from "@agent-reach/protocol/identity";
import { type RightsSchema, Token_State as State, type Token, TokenService } from "@agent-reach/protocol/token";
import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Connection, RequestOptions } from "../connection/connection.ts";
import { wholeList } from "../connection/pages.ts";
import { checkOptions, flag, listOf, milliseconds, name, type Rule, text } from "../values/options.ts";
import { dateIfSet, dateOf } from "../values/time.ts";
import type { Identities, Identity, TokenInfo } from "./tokens.ts";

const defaultGraceMs = 60 * 60_000;
const rightRules = Object.fromEntries(rightNames.map((right) => [right, listOf(text)])) as Record<Right, Rule>;

export async function whoami(connection: Connection, options?: RequestOptions): Promise<Identity> {
  const { namespace, identity, tokenId, rights } = await connection.unary(IdentityService.method.whoAmI, {}, options);
  return { namespace, identity, tokenId: tokenId || undefined, rights: rights && rightsOf(rights) };
}

export function identities(connection: Connection): Identities {
  return {
    whoami: () => whoami(connection),
    tokens: {
      async create(identity, options = {}) {
        name("the identity", identity);
        checkOptions("tokens.create", options, {
          ...rightRules,
          expiresInMs: milliseconds(1, maxDurationMs),
          note: name,
        });
        const { id, token } = newToken();
        const response = await connection.unary(TokenService.method.createToken, {
          token: { id, sha256: hashOf(token) },
          identity,
          rights: rightsOf(options) as MessageInitShape<typeof RightsSchema>,
          expiresInMs: BigInt(Math.ceil(options.expiresInMs ?? 0)),
          note: options.note,
        });
        return { token, ...infoOf(response.token) };
      },

      async list(filter = {}) {
        checkOptions("tokens.list", filter, { identity: name, all: flag });
        const request = { identity: filter.identity, includeEnded: filter.all };
        return wholeList(
          (pageToken) => connection.unary(TokenService.method.listTokens, { ...request, pageToken }),
          (page) => page.tokens.map(infoOf),
        );
      },

      async revoke(id) {
        text("the token's id", id);
        return infoOf((await connection.unary(TokenService.method.revokeToken, { id })).token);
      },

      async rotate(id, options = {}) {
        text("the token's id", id);
        checkOptions("tokens.rotate", options, { graceMs: milliseconds(0, maxDurationMs) });
        const { id: successorId, token } = newToken();
        const response = await connection.unary(TokenService.method.rotateToken, {
          id,
          successor: { id: successorId, sha256: hashOf(token) },
          graceMs: BigInt(Math.ceil(options.graceMs ?? defaultGraceMs)),
        });
        return { token, ...infoOf(response.token) };
      },
    },
  };
}

function infoOf(given: Token | undefined): TokenInfo {
  const token = given as Token;
  return {
    id: token.id,
    namespace: token.namespace,
    identity: token.identity,
    rights: rightsOf(token.rights),
    note: token.note || undefined,
    state: token.state === State.ACTIVE ? "active" : token.state === State.EXPIRED ? "expired" : "revoked",
    createdBy: token.createdBy,
    createdAt: dateOf(token.createdAtMs),
    expiresAt: dateIfSet(token.expiresAtMs),
    revokedAt: dateIfSet(token.revokedAtMs),
    replacedBy: token.replacedBy || undefined,
  };
}
