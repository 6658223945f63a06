import type { Rights } from "@agent-reach/protocol";

export interface CreateTokenOptions extends Rights {
  /** By default it does not expire. */
  expiresInMs?: number | undefined;
  /** For people: what it is for. */
  note?: string | undefined;
}

export interface TokenInfo {
  id: string;
  namespace: string;
  identity: string;
  rights: Rights;
  note: string | undefined;
  state: "active" | "expired" | "revoked";
  createdBy: string;
  createdAt: Date;
  expiresAt: Date | undefined;
  revokedAt: Date | undefined;
  /** The id of the token that it was rotated to. */
  replacedBy: string | undefined;
}

export interface IssuedToken extends TokenInfo {
  /** The secret itself. The mesh keeps only its hash, so it cannot be shown again. */
  token: string;
}

export interface Identity {
  namespace: string;
  identity: string;
  /** These two are undefined where authentication is off. */
  tokenId: string | undefined;
  rights: Rights | undefined;
}

/** Each needs the right `admin tokens`. */
export interface Tokens {
  /** It can have no right that this connection's own token lacks. */
  create(identity: string, options?: CreateTokenOptions): Promise<IssuedToken>;
  /** By identity. With `all`, also the expired and the revoked. */
  list(filter?: { identity?: string | undefined; all?: boolean | undefined }): Promise<TokenInfo[]>;
  /** Within seconds no router accepts it, and its open streams end. */
  revoke(id: string): Promise<TokenInfo>;
  /** Makes a token like it. The old one works for `graceMs` more, by default an hour. */
  rotate(id: string, options?: { graceMs?: number | undefined }): Promise<IssuedToken>;
}

export interface Identities {
  readonly tokens: Tokens;
  /** Who the mesh takes this connection to be, and what it may do. */
  whoami(): Promise<Identity>;
}
