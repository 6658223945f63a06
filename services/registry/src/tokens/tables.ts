import type { Migration } from "@agent-reach/sql";

export interface TokenRow {
  id: string;
  namespace: string;
  identity: string;
  sha256: Buffer;
  /** JSON. */
  rights: string;
  note: string;
  created_by: string;
  created_at_ms: number;
  /** As it was asked for, which a successor takes over. */
  lifetime_ms: number | null;
  expires_at_ms: number | null;
  revoked_at_ms: number | null;
  replaced_by: string | null;
}

export interface Tables {
  registry_tokens: TokenRow;
}

export const migrations: Migration[] = [
  `create table registry_tokens (
     id text collate "C" primary key,
     namespace text not null,
     identity text collate "C" not null,
     sha256 bytea not null,
     rights text not null,
     note text not null,
     created_by text not null,
     created_at_ms bigint not null,
     lifetime_ms bigint,
     expires_at_ms bigint,
     revoked_at_ms bigint,
     replaced_by text
   );
   create index registry_tokens_by_identity on registry_tokens (namespace, identity, id)`,
];
