import type { Migration } from "@agent-reach/sql";

export interface ProfileRow {
  namespace: string;
  /** The capability, the agent and its version, with line breaks between them, which no name holds. */
  id: string;
  capability: string;
  agent: string;
  agent_version: string;
  /** JSON, which states its format. */
  profile: string;
  updated_at_ms: number;
}

export interface Tables {
  registry_profiles: ProfileRow;
  /** Only so that a task is scored once. */
  registry_ratings: { namespace: string; task_id: string; score: number; at_ms: number };
}

export const migrations: Migration[] = [
  `create table registry_profiles (
     namespace text not null,
     id text collate "C" not null,
     capability text not null,
     agent text not null,
     agent_version text not null,
     profile text not null,
     updated_at_ms bigint not null,
     primary key (namespace, id)
   );
   create index registry_profiles_by_capability on registry_profiles (namespace, capability);
   create table registry_ratings (
     namespace text not null,
     task_id text not null,
     score double precision not null,
     at_ms bigint not null,
     primary key (namespace, task_id)
   );
   create index registry_ratings_by_age on registry_ratings (at_ms)`,
];
