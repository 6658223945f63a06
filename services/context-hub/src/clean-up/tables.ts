import { Retention } from "@agent-reach/protocol/context";
import type { Migration } from "@agent-reach/sql";
import type { Generated } from "kysely";

interface Queued {
  namespace: string;
  id: string;
  look_at_ms: number;
  /** How many looks have found it in use. */
  times_held: number;
}

export interface CleanUpTables {
  /**
   * The entries that clean-up has yet to look at. Every entry that is due is here, or has a child whose removal will
   * put it here, or is in a closed project that is still being queued. So what stays for a descendant costs nothing.
   */
  clean_up_entries: Queued;
  /**
   * The blobs that no entry or archived task is known to name. One joins as it becomes whole, and again whenever a
   * reference to it goes. Rows are only ever added beside others, so no writer waits for clean-up.
   */
  clean_up_blobs: Queued & { number: Generated<number> };
}

// A close takes its project's lock alone, so each writer either commits before it, and is found among the project's
// entries, or sees it here. Projects share 64 locks, so that one call cannot fill the server's table of them.
export const cleanUpSchema: Migration = `
  create table clean_up_entries (
    look_at_ms int8 not null,
    times_held int4 not null default 0,
    namespace text collate "C" not null,
    id text collate "C" not null,
    primary key (id, namespace)
  );
  create index clean_up_entries_by_time on clean_up_entries (namespace, look_at_ms);

  create function project_lock(namespace text, project text) returns int8 language sql stable as $$
    select hashtextextended(current_schema || ':projects:' || namespace, hashtext(project) & 63)
  $$;

  create function queue_entry() returns trigger language plpgsql as $$
  declare
    due_at_ms int8 := new.expires_at_ms;
  begin
    if new.retention = ${Retention.PROJECT} then
      perform pg_advisory_xact_lock_shared(project_lock(new.namespace, new.project));
      select closed_at_ms into due_at_ms from closed_projects where namespace = new.namespace and name = new.project;
    end if;
    if due_at_ms is not null then
      insert into clean_up_entries (namespace, id, look_at_ms) values (new.namespace, new.id, due_at_ms)
      on conflict (id, namespace) do update set look_at_ms = due_at_ms, times_held = 0;
    end if;
    return null;
  end $$;
  create trigger queue_entry after insert on context_entries
    for each row when (new.retention <> ${Retention.PERMANENT}) execute function queue_entry();

  create table clean_up_blobs (
    number int8 generated always as identity,
    look_at_ms int8 not null default extract(epoch from statement_timestamp()) * 1000,
    times_held int4 not null default 0,
    namespace text collate "C" not null,
    id text collate "C" not null,
    primary key (id, number)
  );
  create index clean_up_blobs_by_time on clean_up_blobs (namespace, look_at_ms);

  create function queue_blob() returns trigger language plpgsql as $$ begin
    insert into clean_up_blobs (namespace, id) values (new.namespace, new.id);
    return null;
  end $$;
  create trigger queue_blob after insert or update of whole on blobs
    for each row when (new.whole) execute function queue_blob();

  create function queue_named_blobs() returns trigger language plpgsql as $$ begin
    insert into clean_up_blobs (namespace, id) select old.namespace, unnest(old.blob_ids);
    return null;
  end $$;
  create trigger queue_named_blobs after delete or update of blob_ids on context_entries
    for each row when (old.blob_ids is not null) execute function queue_named_blobs();
  create trigger queue_named_blobs after delete on task_history
    for each row when (old.blob_ids is not null) execute function queue_named_blobs()`;
